#pragma once

#include "vm/runtime/java_thread.hpp"

// A continuation yields as an exception would leave it: kYielding is pending, and each activation returns. On its way
// out it is *frozen*: what it still needs goes to the heap, where any node can use it. Compiled code first hands its
// activations to the interpreter, through an exit that it has only in methods that are known to yield.
//
// To go on, one activation is *thawed* in the interpreter, and its caller only once it has returned. So a switch costs
// as much as the stack has changed, however deep that is.
namespace cojvm::vm {

/// Why a continuation has to stay on its thread's stack for now.
enum class Pinning : std::uint8_t { none, critical_section, native_frame, monitor };

/// One run of a continuation on one thread. It must lie on the stack.
struct Leg {
  /// Before which frozen activation the run ends early, so that another node can go on from there.
  enum class Stop : std::uint8_t { never, before_program, before_library };

  /// The FrozenFrames, before the run and after it; null once the continuation has ended.
  Object* frozen = nullptr;
  /// For the innermost of them, unless an exception is pending.
  Value result{};
  bool is_result_reference = false;
  Stop stop = Stop::never;
  /// It has ended early, and not by a yield of the program.
  bool has_stopped = false;
};

/// Calls `first` unless that is null, and then thaws the activations. It may leave an exception pending.
void run_continuation(JavaThread& thread, Leg& leg, Method* first, const Value* arguments, bool hides_callers) noexcept;

/// These are about the thread's innermost continuation, and are for a builtin without a Frame.
Pinning pinning_of(JavaThread& thread) noexcept;
/// Unless it is pinned, the builtin must return at once. Its caller later goes on with the result zero.
Pinning begin_yield(JavaThread& thread) noexcept;
/// The same in order to stop a leg; false if that is pinned, or not the innermost.
bool begin_stop(JavaThread& thread, Leg& leg) noexcept;
/// Critical sections nest. Outside a continuation they mean nothing. False if there is none to leave.
void enter_critical_section();
bool leave_critical_section();

/// For the interpreter, at a call that has come back with kYielding pending.
void freeze(JavaThread& thread, const InterpretedFrame& frame) noexcept;

}  // namespace cojvm::vm
