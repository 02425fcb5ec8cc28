#pragma once

#include "vm/classfile/bytecode.hpp"
#include "vm/classfile/constant_pool.hpp"

namespace cojvm::vm {

/// How many places an instruction of verified code takes off the operand stack, and how many it puts on.
struct StackEffect {
  unsigned popped;
  unsigned pushed;
};

StackEffect stack_effect(const ConstantPool& pool, const Instruction& instruction);

/// Whether control can go on to the next instruction; not so after jsr, whose subroutine must return first.
constexpr bool falls_through(Op op) { return !within(op, Op::goto_, Op::return_) && op != Op::athrow; }
/// Where the instruction may jump, not counting falling through, exceptions or `ret`.
std::vector<std::uint32_t> jump_targets(base::ByteView code, const Instruction& instruction);

}  // namespace cojvm::vm
