#pragma once

#include <llvm/Analysis/LoopInfo.h>
#include <llvm/IR/Instructions.h>

#include <optional>

namespace cojvm::jit {

/// What a phi in the loop's header gains in each iteration, if that is always the same; else null.
llvm::Value* induction_step(const llvm::Loop& loop, const llvm::PHINode& phi);

/// A loop goes on while `index + offset <predicate> limit`, and the index moves towards the limit.
struct CountedLoop {
  llvm::PHINode* index;
  std::int64_t offset;
  std::int64_t step;
  llvm::CmpInst::Predicate predicate;
  llvm::Value* limit;
  llvm::BranchInst* test;
  llvm::BasicBlock* passed;  ///< Where the test leads while the loop goes on.
};

/// Matches the block's terminator. The caller checks that the limit does not change, and that every iteration makes
/// the test.
std::optional<CountedLoop> match_counted_loop(const llvm::Loop& loop, llvm::BasicBlock& block);

}  // namespace cojvm::jit
