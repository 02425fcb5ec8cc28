#include "vm/classfile/stack_effect.hpp"

namespace cojvm::vm {
namespace {

unsigned slots_in(std::string_view letters) {
  unsigned slots = 0;
  for (const char letter : letters) slots += letter == '_' ? 1 : slots_of(BasicType{letter});
  return slots;
}

StackEffect member_effect(Op op, std::string_view descriptor) {
  const bool has_receiver = within(op, Op::getfield, Op::invokespecial) || op == Op::invokeinterface;
  const unsigned receiver = has_receiver ? 1 : 0;
  if (op >= Op::invokevirtual)
    return {receiver + parameter_slots(descriptor), slots_of(basic_type_of(Signature(descriptor).result))};
  const unsigned value = slots_of(basic_type_of(descriptor));
  return op == Op::getstatic || op == Op::getfield ? StackEffect{receiver, value} : StackEffect{receiver + value, 0};
}

}  // namespace

StackEffect stack_effect(const ConstantPool& pool, const Instruction& instruction) {
  const Op op = instruction.op;
  if (within(op, Op::getstatic, Op::invokedynamic)) return member_effect(op, pool.member(instruction.index).descriptor);
  const unsigned dimensions = op == Op::multianewarray ? instruction.value : 0;
  return {slots_in(facts_of(op).pops) + dimensions, slots_in(facts_of(op).pushes)};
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
