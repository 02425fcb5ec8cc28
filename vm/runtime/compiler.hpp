#pragma once

#include "vm/runtime/java_thread.hpp"

namespace cojvm::vm {

/// Runs the rest of a method from a loop header, given the interpreter's locals, and returns its result or leaves an
/// exception pending. The interpreter has unlinked its Frame, and afterwards releases a synchronized method's monitor.
using OsrEntry = Value (*)(JavaThread& thread, const Value* locals);

/// A loop's header in baseline code; null if there is none.
struct BaselineLoop {
  /// As an OsrEntry, but it also takes the operand stack that follows the locals, and jumps to the place.
  using Enter = Value (*)(JavaThread& thread, const Value* locals, const void* place);

  const void* place = nullptr;
  Enter enter = nullptr;
};

/// The interpreter's view of the just-in-time compilers.
class Compiler {
 public:
  virtual ~Compiler() = default;

  /// The method is about to run for the first time on this node: set its `calls_until_hot` and `loops_until_hot`.
  virtual void prepare(Method& method) = 0;
  /// `calls_until_hot` is below zero: reset it. Compiled code takes over once `method.entry` points to it.
  virtual void method_is_hot(JavaThread& thread, Method& method) = 0;
  /// `loops_until_hot` is below zero at a backward branch to `bci`: reset it, and return optimised code to continue in,
  /// if there is some yet. There never is with operands on the stack.
  virtual OsrEntry loop_is_hot(JavaThread& thread, Method& method, std::uint32_t bci, bool has_operands) = 0;
  /// No safepoint.
  virtual BaselineLoop baseline_loop(JavaThread& thread, Method& method, std::uint32_t bci, bool needs_frame) = 0;
  /// A call of this method has led to a yield: those that are compiled from now on shall have `CodeSite::can_yield`.
  virtual void expect_yields(Method& method) = 0;
  /// Optimised code of the method has stood in the way of a yield: new activations shall not run it. No safepoint.
  virtual void discard_code(Method& method, const CodeSite& obstacle) = 0;
};

}  // namespace cojvm::vm
