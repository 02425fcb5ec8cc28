#pragma once

#include "vm/runtime/stack_walk.hpp"

namespace cojvm::vm::jdk {

struct Capture {
  std::vector<PackedLocation> locations;
  bool starts_hidden = false;
};

/// Leaves out the innermost frames for which `is_preamble` holds.
template <typename Predicate>
Capture capture(const JavaThread& thread, std::size_t limit, bool shows_hidden, Predicate is_preamble) {
  constexpr std::size_t kUsualDepth = 64;
  Capture result;
  result.locations.reserve(kUsualDepth);
  bool in_preamble = true;
  walk_stack(thread, [&](const Method& method, std::uint32_t bci) {
    if (in_preamble && is_preamble(method)) return true;
    if (std::exchange(in_preamble, false)) result.starts_hidden = method.is_hidden_frame;
    if (shows_hidden || !method.is_hidden_frame) result.locations.push_back(PackedLocation::of(method, bci));
    return result.locations.size() < limit;
  });
  return result;
}

/// Fills in a StackTraceElement.
void init_element(JavaThread& thread, Object* element, const Method& method, std::uint32_t bci);

/// Where the throwable's stack trace starts; empty if it has none, or starts in a hidden frame.
std::optional<PackedLocation> throw_location(Object* throwable);
/// Of a thread on any node, innermost first and with the hidden frames; empty if it has ended. The caller
/// must hold a ClassPin for all classes, since the thread runs on. If a virtual thread is given, it is also empty
/// unless that one is mounted.
std::vector<PackedLocation> stack_of_thread(JavaThread& thread, ThreadId id, Object* mounted = nullptr);
/// The same, of a thread of this node that is stopped.
std::vector<PackedLocation> stack_of_stopped(const JavaThread& target, std::size_t max_depth);
/// A StackTraceElement[].
Object* new_stack_trace(JavaThread& thread, std::span<const PackedLocation> locations);

}  // namespace cojvm::vm::jdk
