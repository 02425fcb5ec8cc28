#pragma once

#include <vector>

#include "vm/runtime/borders.hpp"
#include "vm/runtime/cluster/received.hpp"
#include "vm/runtime/frozen_frames.hpp"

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

/// As walk_stack, for FrozenFrames or null. It may fetch classes. Returns whether it came to their end.
template <typename Visitor>
bool walk_frozen(Object* array, Visitor&& visit) {
  for (; array != nullptr; array = FrozenFrames(array).outer()) {
    const FrozenFrames frames(array);
    for (std::uint32_t index = frames.header().thawed; index < frames.header().count; ++index) {
      const auto location = frames.locations()[index].as<PackedLocation>();
      if (!visit(location.method(), location.bci)) return false;
    }
  }
  return true;
}

/// A walk that leaves out a continuation's frozen activations touches no heap.
enum class Frozen : std::uint8_t { visited, left_out };

/// Calls `visit(method, bci)` for each activation, innermost first and inlined ones too, until it returns false. The
/// thread must be the caller, or stopped.
template <typename Visitor>
void walk_stack(const JavaThread& thread, Visitor visit, Frozen frozen = Frozen::visited) {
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
    if (const auto* mount = static_cast<const Mount*>(Border::at(frame, Border::Role::continuation))) {
      if ((frozen == Frozen::visited && !walk_frozen(mount->frozen, visit)) || mount->hides_callers) return;
    }
    for (const CodeSite* site = frame->site; site != nullptr; site = site->inlined_at) {
      if (!visit(*site->method, site->bci)) return;
    }
  }
}

}  // namespace cojvm::vm
