#pragma once

#include <llvm/IR/Dominators.h>

#include "gpu/kernel/outline.hpp"

namespace cojvm::gpu {

/// The code on one side of a branch whose other side does nothing before the two meet.
struct GuardedCode {
  /// Nothing if the branch has another shape.
  static std::optional<GuardedCode> of(llvm::BranchInst& branch, unsigned side, const Outline& outline,
                                       const llvm::DominatorTree& dominators);

  bool contains(llvm::BasicBlock* block) const { return llvm::is_contained(blocks, block); }

  llvm::SmallVector<llvm::BasicBlock*> blocks;
  llvm::BasicBlock* join = nullptr;
  llvm::BasicBlock* bypass = nullptr;  ///< From where the other side comes to the join.
  /// The join's phis that differ if the code runs.
  std::set<llvm::PHINode*> changed;
  bool has_effects = false;
  /// It makes a check that has not been made before the branch.
  bool may_fail = false;
};

}  // namespace cojvm::gpu
