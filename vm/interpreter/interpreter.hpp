#pragma once

#include <span>

#include "vm/runtime/java_thread.hpp"

namespace cojvm::vm {

/// The Entry of a method with bytecode that is not compiled.
Value interpret(JavaThread& thread, Method& method, const Value* arguments) noexcept;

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
