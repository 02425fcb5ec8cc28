#pragma once

#include <span>

#include "vm/runtime/java_thread.hpp"

namespace cojvm::vm {

class Deaths;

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

std::uint32_t bci_of(const Frame& interpreted);

enum class CallArguments : std::uint8_t { dead, live };

/// For the collector: shows the references that a stopped thread's activation still needs, with or without the
/// arguments of its call in progress. Returns where its locals and operands begin on the stack.
const void* visit_interpreted_frame(const Frame& interpreted, CallArguments arguments,
                                    const threads::WordVisitor& visit);
/// For diagnosis: what a stopped thread's activation has locked, or is about to, innermost first. It goes by the code
/// that compilers emit for `synchronized`, so the caller must check each address before it uses it.
std::vector<Object*> presumed_monitors(const Frame& interpreted);
/// Call before any method is freed.
void forget_frame_layouts();
/// Takes dead classes out of the profiles of all methods.
void forget_profiled_classes(const Deaths& deaths);
/// For a method of a class that is being unloaded.
void free_cells(Method& method);

}  // namespace cojvm::vm
