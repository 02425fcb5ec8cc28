#pragma once

#include "vm/runtime/java_thread.hpp"

namespace cojvm::vm {

/// Runs the rest of a method from a loop header, given the interpreter's locals, and returns its result or leaves an
/// exception pending. The interpreter has unlinked its Frame, and afterwards releases a synchronized method's monitor.
using OsrEntry = Value (*)(JavaThread& thread, const Value* locals);

/// The interpreter's view of the just-in-time compiler.
class Compiler {
 public:
  virtual ~Compiler() = default;

  /// The method is about to run for the first time on this node: set its `calls_until_hot` and `loops_until_hot`.
  virtual void prepare(Method& method) = 0;
  /// `calls_until_hot` is below zero: reset it. Compiled code takes over once `method.entry` points to it.
  virtual void method_is_hot(JavaThread& thread, Method& method) = 0;
  /// `loops_until_hot` is below zero at a backward branch to `bci`, with an empty operand stack: reset it, and return
  /// code to continue in, if there is some yet.
  virtual OsrEntry loop_is_hot(JavaThread& thread, Method& method, std::uint32_t bci) = 0;
};

}  // namespace cojvm::vm
