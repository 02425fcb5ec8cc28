#include "vm/classfile/stack_effect.hpp"

#include <array>

namespace cojvm::vm {
namespace {

// clang-format off
constexpr std::array<std::string_view, distance(Op::iadd, Op::dcmpg) + 1> kArithmetic{
    "III", "JJJ", "FFF", "DDD", "III", "JJJ", "FFF", "DDD", "III", "JJJ", "FFF", "DDD",  // add, sub, mul
    "III", "JJJ", "FFF", "DDD", "III", "JJJ", "FFF", "DDD", "II", "JJ", "FF", "DD",      // div, rem, neg
    "III", "JIJ", "III", "JIJ", "III", "JIJ", "III", "JJJ", "III", "JJJ", "III", "JJJ",  // shifts, and, or, xor
    "",                                                                                  // iinc
    "IJ", "IF", "ID", "JI", "JF", "JD", "FI", "FJ", "FD", "DI", "DJ", "DF", "II", "II", "II",
    "JJI", "FFI", "FFI", "DDI", "DDI"};
// clang-format on

unsigned slots_in(std::string_view letters) {
  unsigned slots = 0;
  for (const char letter : letters) slots += slots_of(BasicType{letter});
  return slots;
}

unsigned slots_at(std::string_view letters, unsigned position) { return slots_in(letters.substr(position, 1)); }

StackEffect member_effect(Op op, std::string_view descriptor) {
  const bool has_receiver = within(op, Op::getfield, Op::invokespecial) || op == Op::invokeinterface;
  const unsigned receiver = has_receiver ? 1 : 0;
  if (op >= Op::invokevirtual)
    return {receiver + parameter_slots(descriptor), slots_of(basic_type_of(Signature(descriptor).result))};
  const unsigned value = slots_of(basic_type_of(descriptor));
  return op == Op::getstatic || op == Op::getfield ? StackEffect{receiver, value} : StackEffect{receiver + value, 0};
}

}  // namespace

std::string_view arithmetic_types(Op op) { return kArithmetic[distance(Op::iadd, op)]; }

StackEffect stack_effect(const ConstantPool& pool, const Instruction& instruction) {
  /// From pop to swap.
  static constexpr std::array<StackEffect, 9> kShuffles{
      {{1, 0}, {2, 0}, {1, 2}, {2, 3}, {3, 4}, {2, 4}, {3, 5}, {4, 6}, {2, 2}}};
  const Op op = instruction.op;
  if (op == Op::nop || op == Op::iinc || op == Op::goto_ || op == Op::ret) return {0, 0};
  if (op <= Op::aload) return {0, slots_at("LIIIIIIIJJFFFDDIIIIJIJFDL", distance(Op::aconst_null, op))};
  if (op <= Op::saload) return {2, slots_at("IJFDLBCS", distance(Op::iaload, op))};
  if (op <= Op::astore) return {slots_at("IJFDL", distance(Op::istore, op)), 0};
  if (op <= Op::sastore) return {2 + slots_at("IJFDLBCS", distance(Op::iastore, op)), 0};
  if (op <= Op::swap) return kShuffles[distance(Op::pop, op)];
  if (op <= Op::dcmpg) {
    const std::string_view letters = arithmetic_types(op);
    return {slots_in(letters.substr(0, letters.size() - 1)), slots_at(letters, letters.size() - 1)};
  }
  if (within(op, Op::if_icmpeq, Op::if_acmpne)) return {2, 0};
  if (within(op, Op::ireturn, Op::return_)) return {slots_at("IJFDLV", distance(Op::ireturn, op)), 0};
  if (within(op, Op::getstatic, Op::invokedynamic)) return member_effect(op, pool.member(instruction.index).descriptor);
  if (op == Op::jsr || op == Op::new_) return {0, 1};
  if (op == Op::multianewarray) return {static_cast<unsigned>(instruction.value), 1};
  const bool has_result = within(op, Op::newarray, Op::arraylength) || op == Op::checkcast || op == Op::instanceof;
  return {1, has_result ? 1U : 0U};
}

std::vector<std::uint32_t> jump_targets(base::ByteView code, const Instruction& instruction) {
  const Op op = instruction.op;
  if (is_conditional_branch(op) || op == Op::goto_ || op == Op::jsr) return {instruction.index};
  if (op != Op::tableswitch && op != Op::lookupswitch) return {};
  std::vector<std::uint32_t> all{instruction.index};
  for (const auto& [key, target] : switch_cases(code, instruction)) all.push_back(target);
  return all;
}

}  // namespace cojvm::vm
