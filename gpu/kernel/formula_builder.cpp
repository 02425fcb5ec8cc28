#include "gpu/kernel/formula_builder.hpp"

#include <llvm/IR/IntrinsicInst.h>

namespace cojvm::gpu {
namespace {

using llvm::Instruction;
using Op = Formula::Op;

/// Of a formula as a tree, which is how it is evaluated.
constexpr unsigned kMaxSize = 200;

std::optional<Op> op_of(const Instruction& instruction) {
  static constexpr std::array<std::pair<unsigned, Op>, 15> kOps{{
      {Instruction::Add, Op::add},
      {Instruction::Sub, Op::subtract},
      {Instruction::Mul, Op::multiply},
      {Instruction::Shl, Op::shift_left},
      {Instruction::SExt, Op::resize},
      {Instruction::Trunc, Op::resize},
      {Instruction::ZExt, Op::zero_extend},
      {Instruction::SDiv, Op::divide},
      {Instruction::SRem, Op::remainder},
      {Instruction::AShr, Op::shift_right},
      {Instruction::LShr, Op::shift_right_unsigned},
      {Instruction::And, Op::bit_and},
      {Instruction::Or, Op::bit_or},
      {Instruction::Xor, Op::bit_xor},
      {Instruction::Select, Op::select},
  }};
  if (const auto* call = llvm::dyn_cast<llvm::MinMaxIntrinsic>(&instruction); call != nullptr && call->isSigned()) {
    return call->getIntrinsicID() == llvm::Intrinsic::smin ? Op::least : Op::greatest;
  }
  if (llvm::isa<llvm::ICmpInst>(instruction)) return Op::equal;
  const auto* found = std::ranges::find(kOps, instruction.getOpcode(), &std::pair<unsigned, Op>::first);
  return found != kOps.end() ? std::optional(found->second) : std::nullopt;
}

}  // namespace

FormulaId FormulaBuilder::add(const Formula& formula) {
  formulas_.push_back(formula);
  sizes_.push_back(1);
  return FormulaId(formulas_.size() - 1);
}

FormulaId FormulaBuilder::constant(std::int64_t value, unsigned bits) {
  return add({.op = Op::constant, .bits = static_cast<std::uint8_t>(bits), .value = value});
}

FormulaId FormulaBuilder::apply(Op op, unsigned bits, std::initializer_list<FormulaId> operands) {
  const FormulaId id = add({.op = op, .bits = static_cast<std::uint8_t>(bits)});
  std::ranges::copy(operands, formulas_.back().operands.begin());
  for (const FormulaId operand : operands) {
    formulas_.back().dimensions |= (*this)[operand].dimensions;
    sizes_.back() += sizes_[raw(operand)];
  }
  return id;
}

void FormulaBuilder::define_induction(const llvm::Value* value, FormulaId start, FormulaId step, unsigned dimension) {
  const unsigned bits = (*this)[start].bits;
  const FormulaId iteration =
      add({.op = Op::dimension, .value = dimension, .dimensions = DimensionSet(1U << dimension)});
  known_[value] = apply(Op::add, bits, {start, apply(Op::multiply, bits, {iteration, step})});
  // Values that had no formula may have one now.
  for (auto entry = known_.begin(); entry != known_.end(); ++entry) {
    if (!entry->second) known_.erase(entry);
  }
}

std::optional<FormulaId> FormulaBuilder::uniform(const llvm::Value* value) {
  const std::optional<FormulaId> id = of(value);
  return id && (*this)[*id].dimensions == 0 ? id : std::nullopt;
}

std::optional<FormulaId> FormulaBuilder::of(const llvm::Value* value) {
  if (const auto found = known_.find(value); found != known_.end()) return found->second;
  std::optional<FormulaId> id = derive(*value);
  if (id && sizes_[raw(*id)] > kMaxSize) id.reset();
  return known_[value] = id;
}

std::optional<FormulaId> FormulaBuilder::comparison(llvm::CmpInst::Predicate predicate, FormulaId left,
                                                    FormulaId right) {
  using llvm::ICmpInst;
  const bool is_negated = predicate == ICmpInst::ICMP_NE || ICmpInst::isGE(predicate) || ICmpInst::isLE(predicate);
  if (is_negated) predicate = ICmpInst::getInversePredicate(predicate);
  if (ICmpInst::isGT(predicate)) std::swap(left, right);
  const Op op = predicate == ICmpInst::ICMP_EQ  ? Op::equal
                : ICmpInst::isSigned(predicate) ? Op::less
                                                : Op::less_unsigned;
  const FormulaId result = apply(op, 1, {left, right});
  return is_negated ? apply(Op::bit_xor, 1, {result, constant(-1, 1)}) : result;
}

std::optional<FormulaId> FormulaBuilder::derive(const llvm::Value& value) {
  if (!value.getType()->isIntOrPtrTy()) return std::nullopt;
  const unsigned bits = value.getType()->isPointerTy() ? 64 : value.getType()->getIntegerBitWidth();
  if (bits > 64) return std::nullopt;
  if (const auto* number = llvm::dyn_cast<llvm::ConstantInt>(&value)) return constant(number->getSExtValue(), bits);
  if (llvm::isa<llvm::ConstantPointerNull>(value)) return constant(0, bits);
  if (const std::optional<std::uint32_t> number = outline_.argument_number(&value)) {
    return add({.op = Op::argument, .bits = static_cast<std::uint8_t>(bits), .value = *number});
  }

  const auto* instruction = llvm::dyn_cast<Instruction>(&value);
  const std::optional<Op> op = instruction != nullptr ? op_of(*instruction) : std::nullopt;
  if (!op) return std::nullopt;
  const unsigned count = llvm::isa<llvm::CallInst>(instruction) ? 2 : instruction->getNumOperands();
  std::array<FormulaId, 3> x{};
  std::array<bool, 3> varies{};
  for (unsigned i = 0; i < count; ++i) {
    const std::optional<FormulaId> operand = of(instruction->getOperand(i));
    if (!operand) return std::nullopt;
    x[i] = *operand;
    varies[i] = (*this)[*operand].dimensions != 0;
  }
  const bool is_affine = *op == Op::multiply     ? !(varies[0] && varies[1])
                         : *op == Op::shift_left ? !varies[1]
                                                 : *op <= Op::resize || !(varies[0] || varies[1] || varies[2]);
  if (!is_affine) return std::nullopt;
  if (const auto* test = llvm::dyn_cast<llvm::ICmpInst>(instruction))
    return comparison(test->getPredicate(), x[0], x[1]);
  return count == 1   ? apply(*op, bits, {x[0]})
         : count == 2 ? apply(*op, bits, {x[0], x[1]})
                      : apply(*op, bits, {x[0], x[1], x[2]});
}

}  // namespace cojvm::gpu
