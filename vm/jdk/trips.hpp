#pragma once

#include "vm/interpreter/continuations.hpp"

// The library's bookkeeping for one virtual thread touches some twenty tokens, which all lie where it was made. So a
// node with too many lends out only the program's own code: on a *trip*, a virtual thread leaves where the library
// calls or returns to the program, and goes back where that returns to the library, or asks which thread it is.
//
// The library sees it running all the while. The activations of its first carrier that would put it down are frozen
// too, and any carrier can thaw them. One that is pinned on a trip cannot go back, and is mounted where it is.
namespace cojvm::vm::jdk {

/// Runs a virtual thread's continuation. True if it has left for a trip; then a yield of its carrier is under way.
bool run_or_leave(JavaThread& thread, Leg& leg, Method* first, const Value* arguments) noexcept;
/// For a primitive without a Frame, which is about to call a task. If this is true, it must return at once instead.
bool leaves_before_task(JavaThread& thread, Method& task, const Value* arguments) noexcept;

/// `virtual_thread` is then the carrier itself.
inline bool is_on_trip(const JavaThread& thread) {
  return thread.virtual_thread == thread.thread_object && thread.virtual_thread != nullptr;
}
/// Thread.currentThread on a trip, for a builtin without a Frame.
Value ask_identity_on_trip(JavaThread& thread) noexcept;
/// Ends the trip where it is.
void mount_guest(JavaThread& thread) noexcept;

/// Whether it is what a virtual thread on a trip has for a carrier.
bool is_absent_carrier(Object* thread_object);
/// The carrier on which a virtual thread is on a trip just now; else null.
Object* host_of(JavaThread& thread, Object* virtual_thread);

}  // namespace cojvm::vm::jdk
