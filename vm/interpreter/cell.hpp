#pragma once

// The interpreter is direct-threaded. A method is translated to one Cell for each byte of its bytecode, so a cell's
// index is its bci. An instruction's first cell holds its handler; the others hold decoded operands and its profile.
// Each handler ends by tail-calling the next, and a return instruction's result is the result of the whole chain.
//
// An instruction that names a constant starts with a handler that links it, fills in the operand cells, and only then
// replaces itself, so threads may race to do so.

#include "vm/interpreter/profile.hpp"
#include "vm/runtime/exceptions.hpp"

namespace cojvm::vm {

#define COJVM_HANDLER(name)                                                                                           \
  __attribute__((preserve_none)) Value name([[maybe_unused]] Cell* pc, [[maybe_unused]] Value* sp,                    \
                                            [[maybe_unused]] Value* locals, [[maybe_unused]] InterpretedFrame& frame, \
                                            [[maybe_unused]] JavaThread& thread)
#define COJVM_GO(handler, at, top) [[clang::musttail]] return (handler)((at), (top), locals, frame, thread)
#define COJVM_NEXT(cells, top) COJVM_GO(pc[cells].handler, pc + (cells), top)
#define COJVM_THROW() COJVM_GO(unwind, pc, sp)

/// Goes on at the handler for the pending exception, or returns from the method, as it also does in a yield.
COJVM_HANDLER(unwind);
COJVM_HANDLER(throw_null_pointer);
/// At the target of a backward jump: polls, and looks for compiled code to go on in.
COJVM_HANDLER(loop_needs_attention);

using Handler = decltype(&unwind);

union Cell {
  Handler handler;
  std::int64_t number;
  Value value;
  Method* method;
  Class* klass;
  Object* object;
  BranchProfile branches;
  TypeProfile types;
};
static_assert(sizeof(Cell) == kCellBytes);

inline Instruction instruction_at(const Method& method, const Cell* pc) {
  return decode_instruction(method.code->bytecode, pc - method.cells.load(std::memory_order_relaxed));
}

/// The result of linking. An instruction that touches a class which is still being initialised is linked again each
/// time, because other threads must wait for that class.
struct Linked {
  Handler handler = nullptr;
  bool is_final = true;
};

template <Linked (*Link)(JavaThread&, Method&, const Instruction&, Cell*)>
[[gnu::noinline]] Handler link_instruction(JavaThread& thread, Method& method, Cell* pc) noexcept {
  const Linked linked = guarded([&] { return Link(thread, method, instruction_at(method, pc), pc); });
  if (linked.handler == nullptr) return unwind;
  if (linked.is_final) std::atomic_ref(pc->handler).store(linked.handler, std::memory_order_release);
  return linked.handler;
}

template <Linked (*Link)(JavaThread&, Method&, const Instruction&, Cell*)>
COJVM_HANDLER(link_and_run) {
  frame.save(pc, sp);
  COJVM_GO(link_instruction<Link>(thread, *frame.method, pc), pc, sp);
}

// Each family of instructions fills in the operand cells and returns the handler, or returns null for others' opcodes.
Handler translate_data_movement(const Instruction& instruction, Cell* cells);
Handler translate_arithmetic(const Instruction& instruction);
Handler translate_control(const Method& method, const Instruction& instruction, Cell* cells);
Handler translate_heap_access(const Method& method, const Instruction& instruction);
Handler translate_object_operation(const Instruction& instruction);
Handler translate_call(const Instruction& instruction);

/// Stands in for the store that leads into a @Parallel loop.
COJVM_HANDLER(store_and_enter_region);

}  // namespace cojvm::vm
