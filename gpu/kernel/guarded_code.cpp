#include "gpu/kernel/guarded_code.hpp"

#include "gpu/kernel/data_flow.hpp"

namespace cojvm::gpu {
namespace {

using llvm::BasicBlock;

/// The edge by which the path from this one first comes to a block that does something.
std::pair<BasicBlock*, BasicBlock*> skip_empty_blocks(BasicBlock* from, BasicBlock* to) {
  constexpr unsigned kMostSteps = 16;
  for (unsigned step = 0; step < kMostSteps && to->size() == 1 && to->getSingleSuccessor() != nullptr; ++step) {
    from = std::exchange(to, to->getSingleSuccessor());
  }
  return {from, to};
}

bool repeats_earlier_check(const BasicBlock& failure, const BasicBlock& fork, const Outline& outline,
                           const llvm::DominatorTree& dominators) {
  const auto check_before = [](const BasicBlock& block) {
    const BasicBlock* before = block.getSinglePredecessor();
    const auto* branch = before != nullptr ? llvm::dyn_cast<llvm::BranchInst>(before->getTerminator()) : nullptr;
    return branch != nullptr && branch->isConditional() && branch->getSuccessor(1) == &block ? branch : nullptr;
  };
  const llvm::BranchInst* check = check_before(failure);
  return check != nullptr && llvm::any_of(outline.failures, [&](const BasicBlock* other) {
           const llvm::BranchInst* earlier = check_before(*other);
           return earlier != nullptr && dominators.dominates(earlier->getSuccessor(0), &fork) &&
                  are_same(earlier->getCondition(), check->getCondition());
         });
}

}  // namespace

std::optional<GuardedCode> GuardedCode::of(llvm::BranchInst& branch, unsigned side, const Outline& outline,
                                           const llvm::DominatorTree& dominators) {
  if (branch.getSuccessor(side)->getSinglePredecessor() == nullptr) return std::nullopt;
  GuardedCode code;
  dominators.getDescendants(branch.getSuccessor(side), code.blocks);
  std::tie(code.bypass, code.join) = skip_empty_blocks(branch.getParent(), branch.getSuccessor(1 - side));
  for (BasicBlock* block : code.blocks) {
    if (llvm::is_contained(outline.failures, block)) {
      code.may_fail |= !repeats_earlier_check(*block, *branch.getParent(), outline, dominators);
      continue;
    }
    code.has_effects |= llvm::any_of(*block, [](const llvm::Instruction& one) { return one.mayHaveSideEffects(); });
    for (BasicBlock* next : llvm::successors(block)) {
      if (code.contains(next)) continue;
      const auto [from, to] = skip_empty_blocks(block, next);
      if (to != code.join) return std::nullopt;
      for (llvm::PHINode& phi : to->phis()) {
        if (phi.getIncomingValueForBlock(from) != phi.getIncomingValueForBlock(code.bypass)) code.changed.insert(&phi);
      }
    }
  }
  return code;
}

}  // namespace cojvm::gpu
