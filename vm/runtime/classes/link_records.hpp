#pragma once

// Where the linker keeps its results. `Class::resolved` points to a Class, a Field, a ResolvedMethod or a Value, by the
// entry's tag.

#include <memory>

#include "vm/runtime/classes/linker.hpp"

namespace cojvm::vm {

/// An adapter is called as it stands, whatever the instruction.
struct ResolvedMethod {
  CallSite site;
  bool is_adapter = false;
};

template <typename T>
T* resolved_as(const Class& from, std::uint16_t index) {
  return static_cast<T*>(from.resolved[index].load(std::memory_order_acquire));
}

/// For a ResolvedMethod or a Value. The first result stays.
template <typename T>
T& keep_resolved(Class& from, std::uint16_t index, const T& result) {
  auto made = std::make_unique<T>(result);
  void* earlier = nullptr;
  return from.resolved[index].compare_exchange_strong(earlier, made.get()) ? *made.release()
                                                                           : *static_cast<T*>(earlier);
}

/// Each invokedynamic instruction is a call site of its own, even if it shares its constant pool entry.
void keep_dynamic_site(const Method& from, std::uint32_t bci, const CallSite& site);
/// For a method that is freed apart from its class.
void forget_dynamic_sites(const Method& from);

}  // namespace cojvm::vm
