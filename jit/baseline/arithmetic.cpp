// Arithmetic, conversions and comparisons. Where x86 and Java disagree, the interpreter takes over.

#include <cmath>

#include "jit/baseline/generator.hpp"

namespace cojvm::jit::baseline {

using vm::BasicType;
using vm::Op;
using namespace x86::Inst;

namespace {

bool is_real(BasicType type) { return type == BasicType::float_ || type == BasicType::double_; }

unsigned places_of(unsigned bytes) { return bytes / 4; }

}  // namespace

void Generator::compute() {
  const Op op = instruction_.op;
  const BasicType type = vm::facts_of(op).type;
  const unsigned bytes = vm::bytes_of(type);
  if (op == Op::iinc) {
    stack_.flush_copies_of(instruction_.index);
    x86::Mem local = OperandStack::local(instruction_.index);
    local.setSize(bytes);
    as_.add(local, instruction_.value);
  } else if (within(op, Op::ineg, Op::dneg)) {
    const x86::Gp operand = sized(stack_.in_register(places_of(bytes)), bytes);
    is_real(type) ? as_.btc(operand, 8 * bytes - 1) : as_.neg(operand);
  } else if (is_real(type)) {
    compute_real();
  } else if (op < Op::idiv) {
    compute_integer(std::array{kIdAdd, kIdSub, kIdImul}[distance(Op::iadd, op) / 4], bytes);
  } else if (op < Op::ineg) {
    divide(bytes, op >= Op::irem);
  } else if (op < Op::iand) {
    shift(std::array{kIdShl, kIdSar, kIdShr}[distance(Op::ishl, op) / 2], bytes);
  } else {
    compute_integer(std::array{kIdAnd, kIdOr, kIdXor}[distance(Op::iand, op) / 2], bytes);
  }
}

void Generator::compute_integer(asmjit::InstId operation, unsigned bytes) {
  const unsigned places = places_of(bytes);
  const x86::Gp left = sized(stack_.in_register(2 * places), bytes);
  as_.emit(operation, left, stack_.source(places, bytes));
  stack_.pop(places);
}

void Generator::shift(asmjit::InstId operation, unsigned bytes) {
  const x86::Gp shifted = sized(stack_.in_register(1 + places_of(bytes)), bytes);
  if (stack_.at(1).kind == OperandStack::Operand::Kind::constant) {
    as_.emit(operation, shifted, asmjit::Imm(stack_.at(1).bits & (8 * bytes - 1)));
  } else {
    stack_.load(x86::rcx, 1);
    as_.emit(operation, shifted, x86::cl);
  }
  stack_.pop(1);
}

void Generator::divide(unsigned bytes, bool wants_remainder) {
  const unsigned places = places_of(bytes);
  const x86::Gp divisor = sized(stack_.in_register(places), bytes);
  // For -1 and 0.
  as_.lea(sized(x86::rax, bytes), x86::ptr(divisor.r64(), 1));
  as_.cmp(sized(x86::rax, bytes), 1);
  as_.jbe(to_interpreter());
  stack_.load(x86::rax, 2 * places);
  bytes == 8 ? as_.cqo() : as_.cdq();
  as_.idiv(divisor);
  stack_.pop(2 * places);
  as_.mov(stack_.push_register(places), wants_remainder ? x86::rdx : x86::rax);
}

void Generator::compute_real() {
  const bool is_double = vm::facts_of(instruction_.op).type == BasicType::double_;
  const unsigned places = is_double ? 2 : 1;
  stack_.load(x86::xmm0, 2 * places);
  stack_.load(x86::xmm1, places);
  stack_.pop(2 * places);
  if (instruction_.op >= Op::frem) {
    stack_.flush();
    is_double ? call(static_cast<double (*)(double, double)>(::fmod)) : call(::fmodf);
  } else {
    static constexpr std::array kOperations{std::array{kIdAddss, kIdAddsd}, std::array{kIdSubss, kIdSubsd},
                                            std::array{kIdMulss, kIdMulsd}, std::array{kIdDivss, kIdDivsd}};
    as_.emit(kOperations[distance(Op::iadd, instruction_.op) / 4][places - 1], x86::xmm0, x86::xmm1);
  }
  push_real(places);
}

/// From xmm0.
void Generator::push_real(unsigned places) {
  as_.movsd(stack_.place(0), x86::xmm0);
  stack_.push_in_place(places);
}

void Generator::convert() {
  const vm::OpFacts& facts = vm::facts_of(instruction_.op);
  const BasicType from{facts.pops[0]};
  const BasicType to = facts.type;
  const unsigned popped = vm::slots_of(from);
  const unsigned pushed = vm::slots_of(to);
  if (!is_real(from)) {
    const x86::Gpq operand = stack_.in_register(popped);
    stack_.pop(popped);
    if (is_real(to)) {
      as_.xorps(x86::xmm0, x86::xmm0);
      as_.emit(to == BasicType::double_ ? kIdCvtsi2sd : kIdCvtsi2ss, x86::xmm0, sized(operand, vm::bytes_of(from)));
      return push_real(pushed);
    }
    if (to == BasicType::long_) as_.movsxd(operand, operand.r32());
    if (vm::bytes_of(to) < 4)
      as_.emit(to == BasicType::char_ ? kIdMovzx : kIdMovsx, operand.r32(), sized(operand, vm::bytes_of(to)));
    return stack_.push(operand, pushed);
  }

  stack_.load(x86::xmm0, popped);
  if (is_real(to)) {
    as_.emit(to == BasicType::double_ ? kIdCvtss2sd : kIdCvtsd2ss, x86::xmm0, x86::xmm0);
    stack_.pop(popped);
    return push_real(pushed);
  }
  const x86::Gp result = sized(x86::rdx, vm::bytes_of(to));
  as_.emit(from == BasicType::double_ ? kIdCvttsd2si : kIdCvttss2si, result, x86::xmm0);
  // The least value stands for all that is out of range.
  as_.cmp(result, 1);
  as_.jo(to_interpreter());
  stack_.pop(popped);
  as_.mov(stack_.push_register(pushed), x86::rdx);
}

void Generator::compare() {
  const Op op = instruction_.op;
  const unsigned places = vm::slots_of(vm::facts_of(op).type);
  if (op == Op::lcmp) {
    const x86::Gpq left = stack_.in_register(2 * places);
    as_.emit(kIdCmp, left, stack_.source(places, 8));
    as_.setg(x86::cl);
    as_.setl(x86::dl);
  } else {
    // Unordered operands count as below.
    const bool swaps = op == Op::fcmpg || op == Op::dcmpg;
    stack_.load(swaps ? x86::xmm1 : x86::xmm0, 2 * places);
    stack_.load(swaps ? x86::xmm0 : x86::xmm1, places);
    as_.emit(places == 2 ? kIdUcomisd : kIdUcomiss, x86::xmm0, x86::xmm1);
    as_.seta(swaps ? x86::dl : x86::cl);
    as_.setb(swaps ? x86::cl : x86::dl);
  }
  as_.sub(x86::cl, x86::dl);
  stack_.pop(2 * places);
  as_.movsx(stack_.push_register(1).r32(), x86::cl);
}

}  // namespace cojvm::jit::baseline
