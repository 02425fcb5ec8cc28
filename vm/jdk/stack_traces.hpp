#pragma once

#include "vm/runtime/stack_walk.hpp"

namespace cojvm::vm::jdk {

/// Where the throwable's stack trace starts; empty if it has none, or starts in a hidden frame.
std::optional<PackedLocation> throw_location(Object* throwable);
/// Of a thread on any node, innermost first and with the hidden frames; empty if it has ended. The caller
/// must hold a ClassPin for all classes, since the thread runs on.
std::vector<PackedLocation> stack_of_thread(JavaThread& thread, ThreadId id);
/// The same, of a thread of this node that is stopped.
std::vector<PackedLocation> stack_of_stopped(const JavaThread& target, std::size_t max_depth);
/// A StackTraceElement[].
Object* new_stack_trace(JavaThread& thread, std::span<const PackedLocation> locations);

}  // namespace cojvm::vm::jdk
