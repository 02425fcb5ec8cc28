#pragma once

#include <span>

#include "vm/runtime/java_thread.hpp"

namespace cojvm::vm {

/// The Entry of a method with bytecode that is not compiled.
Value interpret(JavaThread& thread, Method& method, const Value* arguments) noexcept;

/// Makes them if need be. Null, with an exception pending, if the method's class cannot be verified.
Cell* cells_of(JavaThread& thread, Method& method) noexcept;
/// The places for a method's locals and operands.
std::size_t frame_slots(const Method& method);
/// Where the method's @Parallel loops begin.
std::vector<std::uint32_t> region_entries_of(Method& method);

/// For a frame that has just been linked: reports its method if hot, polls, and enters a synchronized method's monitor.
void attend_to_entry(JavaThread& thread, InterpretedFrame& frame) noexcept;
/// Unlinks the frame, releases its monitor, and returns the result.
Value leave_frame(JavaThread& thread, const InterpretedFrame& frame, Value result) noexcept;

struct StandInResult {
  Value result;
  /// Where baseline code goes on; null if the method has ended.
  const void* place;
};
/// Runs a frame of baseline code from its saved position, or throws the pending exception there, until the method ends
/// or a loop comes round.
StandInResult stand_in(JavaThread& thread, InterpretedFrame& frame, bool has_jumped_back) noexcept;

/// An activation that compiled code hands to the interpreter.
struct ResumedFrame {
  Method* method;
  /// In the innermost frame, the instruction to run next. In the others, the call in progress.
  std::uint32_t bci;
  /// Operand stack places in use; in the outer frames, without the call's arguments.
  std::uint32_t stack_depth;
  const Value* values;  ///< `max_locals` locals, then the operand stack from its bottom.
  Object* locked;       ///< A synchronized method's monitor, for the interpreter to release; else null.
};

/// Finishes the activations, given outermost first, and returns the outermost's result or leaves an exception pending.
/// The caller has unlinked its own Frame. If an exception is pending on entry, it is thrown at the innermost's bci.
Value resume(JavaThread& thread, std::span<const ResumedFrame> frames) noexcept;

}  // namespace cojvm::vm
