#include "jit/baseline/operand_stack.hpp"

#include <array>

namespace cojvm::jit::baseline {
namespace {

using Kind = OperandStack::Operand::Kind;

constexpr std::array kRegisters{x86::rsi, x86::rdi, x86::r8, x86::r9, x86::r10, x86::r11};

bool is_small(std::uint64_t bits) { return asmjit::Support::isInt32(static_cast<std::int64_t>(bits)); }

}  // namespace

void OperandStack::push(const Operand& operand, unsigned places) {
  state_.push_back(operand);
  if (places == 2) state_.emplace_back();
}

void OperandStack::push_local(unsigned index, vm::BasicType type) {
  push({Kind::local, vm::bytes_of(type) == 4, index}, vm::slots_of(type));
}

x86::Gpq OperandStack::push_register(unsigned places) {
  const x86::Gpq free = free_register();
  push(free, places);
  return free;
}

void OperandStack::duplicate_top() {
  if (at(1).kind == Kind::constant || at(1).kind == Kind::local) return push(Operand(at(1)), 1);
  const x86::Gpq original = in_register(1);
  as_.mov(push_register(1), original);
}

void OperandStack::pop_to_local(unsigned index, unsigned places) {
  flush_copies_of(index);
  write(local(index), places);
  pop(places);
}

x86::Gpq OperandStack::in_register(unsigned from_top) {
  if (at(from_top).kind != Kind::in_register) {
    const x86::Gpq free = free_register();
    load(free, from_top);
    state_[depth() - from_top] = {Kind::in_register, false, free.id()};
  }
  return x86::gpq(at(from_top).bits);
}

asmjit::Operand OperandStack::source(unsigned from_top, unsigned bytes) {
  const Operand& operand = at(from_top);
  if (operand.kind == Kind::constant && (bytes == 4 || is_small(operand.bits)))
    return asmjit::Imm(static_cast<std::int32_t>(operand.bits));
  if (operand.kind == Kind::constant || operand.kind == Kind::in_register) return sized(in_register(from_top), bytes);
  x86::Mem memory = memory_of(from_top);
  memory.setSize(bytes);
  return memory;
}

void OperandStack::load(const x86::Gpq& target, unsigned from_top) {
  const Operand& operand = at(from_top);
  if (operand.kind == Kind::in_register) {
    as_.mov(target, x86::gpq(operand.bits));
  } else if (operand.kind == Kind::constant) {
    as_.mov(sized(target, operand.bits >> 32 == 0 ? 4 : 8), operand.bits);
  } else {
    as_.mov(sized(target, operand.is_narrow ? 4 : 8), memory_of(from_top));
  }
}

void OperandStack::load(const x86::Xmm& target, unsigned from_top) {
  const Operand& operand = at(from_top);
  if (operand.kind == Kind::in_register || operand.kind == Kind::constant) {
    load(x86::rax, from_top);
    as_.movq(target, x86::rax);
  } else if (operand.is_narrow) {
    as_.movss(target, memory_of(from_top));
  } else {
    as_.movsd(target, memory_of(from_top));
  }
}

void OperandStack::flush() {
  for (unsigned from_top = 1; from_top <= depth(); ++from_top) settle(from_top);
}

void OperandStack::flush_copies_of(unsigned local_index) {
  for (unsigned from_top = 1; from_top <= depth(); ++from_top) {
    if (at(from_top).kind == Kind::local && at(from_top).bits == local_index) settle(from_top);
  }
}

x86::Mem OperandStack::memory_of(unsigned from_top) const {
  x86::Mem memory = at(from_top).kind == Kind::local ? local(at(from_top).bits) : place(from_top);
  memory.setSize(0);
  return memory;
}

void OperandStack::write(const x86::Mem& target, unsigned from_top) {
  const Operand& operand = at(from_top);
  if (operand.kind == Kind::in_register) {
    as_.mov(target, x86::gpq(operand.bits));
  } else if (operand.kind == Kind::constant && is_small(operand.bits)) {
    as_.mov(target, operand.bits);
  } else {
    load(x86::rax, from_top);
    as_.mov(target, x86::rax);
  }
}

void OperandStack::settle(unsigned from_top) {
  if (at(from_top).kind == Kind::in_place) return;
  write(place(from_top), from_top);
  state_[depth() - from_top] = {};
}

// No instruction has more than three operands, so the deepest one in a register is never the current instruction's.
x86::Gpq OperandStack::free_register() {
  std::uint32_t taken = 0;
  unsigned deepest = 0;
  for (unsigned from_top = 1; from_top <= depth(); ++from_top) {
    if (at(from_top).kind != Kind::in_register) continue;
    taken |= 1U << at(from_top).bits;
    deepest = from_top;
  }
  for (const x86::Gpq& candidate : kRegisters) {
    if ((taken >> candidate.id() & 1) == 0) return candidate;
  }
  const x86::Gpq evicted = x86::gpq(at(deepest).bits);
  settle(deepest);
  return evicted;
}

}  // namespace cojvm::jit::baseline
