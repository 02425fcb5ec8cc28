#pragma once

#include <llvm/ADT/DenseMap.h>

#include "gpu/kernel/outline.hpp"

namespace cojvm::gpu {

/// Turns an iteration's values into the kernel's formulas, where they are affine in its dimensions.
class FormulaBuilder {
 public:
  FormulaBuilder(const Outline& outline, Kernel& kernel) : outline_(outline), formulas_(kernel.formulas) {}

  std::optional<FormulaId> of(const llvm::Value* value);
  /// Only if the value is the same in all iterations.
  std::optional<FormulaId> uniform(const llvm::Value* value);
  /// Says that the value is `start + step * iteration` in a dimension.
  void define_induction(const llvm::Value* value, FormulaId start, FormulaId step, unsigned dimension);

  FormulaId constant(std::int64_t value, unsigned bits);
  FormulaId apply(Formula::Op op, unsigned bits, std::initializer_list<FormulaId> operands);
  const Formula& operator[](FormulaId id) const { return formulas_[raw(id)]; }

 private:
  FormulaId add(const Formula& formula);
  std::optional<FormulaId> derive(const llvm::Value& value);
  std::optional<FormulaId> comparison(llvm::CmpInst::Predicate predicate, FormulaId left, FormulaId right);

  const Outline& outline_;
  std::vector<Formula>& formulas_;
  llvm::DenseMap<const llvm::Value*, std::optional<FormulaId>> known_;
  std::vector<unsigned> sizes_;
};

}  // namespace cojvm::gpu
