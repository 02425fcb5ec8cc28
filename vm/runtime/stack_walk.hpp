#pragma once

#include <vector>

#include "vm/runtime/borders.hpp"
#include "vm/runtime/cluster/received.hpp"

namespace cojvm::vm {

/// A method and a bci, in a form that means the same on every node and can lie in the heap.
struct PackedLocation {
  ClassId owner;
  std::uint16_t method_index;
  std::uint16_t bci;

  static PackedLocation of(const Method& method, std::uint32_t bci = 0) {
    return {method.owner->id, method.index, static_cast<std::uint16_t>(bci)};
  }
  Method& method() const { return received_class(owner).methods.at(method_index); }
};
static_assert(sizeof(PackedLocation) == sizeof(std::int64_t));

/// Calls `visit(method, bci)` for each activation, innermost first and inlined ones too, until it returns false. The
/// thread must be the caller, or stopped.
template <typename Visitor>
void walk_stack(const JavaThread& thread, Visitor visit) {
  for (const Frame* frame = thread.top_frame; frame != nullptr; frame = frame->caller) {
    if (frame->method != nullptr) {
      if (!visit(*frame->method, frame->pc == nullptr ? 0 : bci_of(*frame))) return;
      continue;
    }
    if (const Border* border = Border::at(frame, Border::Role::guest)) {
      for (const CodeSite& site : static_cast<const Arrival*>(border)->callers) {
        if (!visit(*site.method, site.bci)) return;
      }
      return;
    }
    for (const CodeSite* site = frame->site; site != nullptr; site = site->inlined_at) {
      if (!visit(*site->method, site->bci)) return;
    }
  }
}

}  // namespace cojvm::vm
