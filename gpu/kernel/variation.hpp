#pragma once

#include <llvm/Analysis/LoopInfo.h>
#include <llvm/IR/Dominators.h>

#include "gpu/kernel/formula.hpp"

namespace cojvm::gpu {

/// The parallel dimensions along which the values of an iteration function may differ.
///
/// The counter of an inner loop does not vary, even if the loop's bound does: all iterations count through the same
/// numbers. What the loop leaves behind varies with every branch in it.
class Variation {
 public:
  explicit Variation(llvm::Function& iteration);

  DimensionSet of_value(const llvm::Use& use) const { return at_use(values_, use); }
  /// A choice among a few fixed places does not count: many iterations will make the same one.
  DimensionSet of_address(const llvm::Use& use) const { return at_use(addresses_, use); }
  bool is_in_loop(const llvm::Instruction& instruction) const {
    return loops_.getLoopFor(instruction.getParent()) != nullptr;
  }
  const llvm::DominatorTree& dominators() const { return dominators_; }

 private:
  using Table = llvm::DenseMap<const llvm::Value*, DimensionSet>;

  bool update(const llvm::Instruction& instruction);
  DimensionSet at_use(const Table& table, const llvm::Use& use) const;
  DimensionSet of_way_to(const llvm::BasicBlock& join) const;

  llvm::DominatorTree dominators_;
  llvm::LoopInfo loops_;
  Table values_;
  Table addresses_;
  llvm::DenseMap<const llvm::BasicBlock*, DimensionSet> branches_;
  llvm::DenseMap<const llvm::Loop*, DimensionSet> branches_in_;
};

}  // namespace cojvm::gpu
