#include "gpu/kernel/spread_loops.hpp"

#include <llvm/Analysis/LoopInfo.h>
#include <llvm/IR/Dominators.h>
#include <llvm/IR/Module.h>
#include <llvm/Transforms/Utils/LoopUtils.h>

namespace cojvm::gpu {
namespace {

using llvm::BasicBlock;

constexpr const char* kSpread = "cojvm.spread";

/// The pass goes on to the exit, which gets the values that a second test would have seen.
void straighten(const llvm::Loop& loop, llvm::BranchInst& test) {
  BasicBlock* tester = test.getParent();
  BasicBlock* header = loop.getHeader();
  BasicBlock* latch = loop.getLoopLatch();
  const unsigned staying = loop.contains(test.getSuccessor(0)) ? 0 : 1;
  BasicBlock* exit = test.getSuccessor(1 - staying);
  for (llvm::PHINode& result : exit->phis()) {
    auto* variable = llvm::dyn_cast<llvm::PHINode>(result.getIncomingValueForBlock(tester));
    if (variable != nullptr && variable->getParent() == header)
      result.setIncomingValueForBlock(tester, variable->getIncomingValueForBlock(latch));
    result.replaceIncomingBlockWith(tester, latch);
  }
  llvm::BranchInst::Create(test.getSuccessor(staying), tester);
  test.eraseFromParent();
  header->removePredecessor(latch, /*KeepOneInputPHIs=*/true);
  latch->getTerminator()->replaceSuccessorWith(header, exit);
}

}  // namespace

void mark_as_spread(llvm::BranchInst& test) { test.setMetadata(kSpread, llvm::MDNode::get(test.getContext(), {})); }

void straighten_spread_loops(llvm::Module& module) {
  for (llvm::Function& function : module) {
    if (function.isDeclaration()) continue;
    const llvm::DominatorTree dominators(function);
    const llvm::LoopInfo loops(dominators);
    std::vector<llvm::BranchInst*> tests;
    for (BasicBlock& block : function) {
      if (block.getTerminator()->hasMetadata(kSpread) && loops.getLoopFor(&block) != nullptr)
        tests.push_back(llvm::cast<llvm::BranchInst>(block.getTerminator()));
    }
    if (tests.empty()) continue;
    for (llvm::Loop* loop : loops) llvm::formLCSSARecursively(*loop, dominators, &loops, nullptr);
    for (llvm::BranchInst* test : tests) straighten(*loops.getLoopFor(test->getParent()), *test);
  }
}

}  // namespace cojvm::gpu
