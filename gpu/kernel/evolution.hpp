#pragma once

#include <llvm/Analysis/AssumptionCache.h>
#include <llvm/Analysis/LoopInfo.h>
#include <llvm/Analysis/ScalarEvolution.h>
#include <llvm/Analysis/TargetLibraryInfo.h>
#include <llvm/IR/Dominators.h>
#include <llvm/IR/Module.h>
#include <llvm/TargetParser/Triple.h>
#include <llvm/Transforms/Utils/ScalarEvolutionExpander.h>

namespace cojvm::gpu {

/// LLVM's account of how a function's integers change in its loops. It holds until the function's branches change.
class Evolution {
  llvm::TargetLibraryInfoImpl library_;
  llvm::TargetLibraryInfo library_info_{library_};
  llvm::AssumptionCache assumptions_;

 public:
  explicit Evolution(llvm::Function& function)
      : library_(llvm::Triple(function.getParent()->getTargetTriple())),
        assumptions_(function),
        dominators(function),
        loops(dominators),
        integers(function, library_info_, assumptions_, dominators, loops) {}

  /// Code for the expression, before an instruction; null if it cannot be computed there.
  llvm::Value* expand(const llvm::SCEV* expression, llvm::Instruction* before) {
    llvm::SCEVExpander expander(integers, before->getDataLayout(), "expanded");
    if (llvm::isa<llvm::SCEVCouldNotCompute>(expression) || !expander.isSafeToExpandAt(expression, before))
      return nullptr;
    return expander.expandCodeFor(expression, nullptr, before);
  }

  llvm::DominatorTree dominators;
  llvm::LoopInfo loops;
  llvm::ScalarEvolution integers;
};

}  // namespace cojvm::gpu
