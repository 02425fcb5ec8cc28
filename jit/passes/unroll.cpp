#include "jit/passes/unroll.hpp"

#include <llvm/IR/IntrinsicInst.h>
#include <llvm/Transforms/Utils/LoopUtils.h>

#include "jit/passes/loop_analyses.hpp"

namespace cojvm::jit {
namespace {

constexpr unsigned kCopies = 4;
constexpr std::size_t kMaxInstructions = 100;

bool is_small(const llvm::Loop& loop) {
  std::size_t instructions = 0;
  for (const llvm::BasicBlock* block : loop.blocks()) {
    for (const llvm::Instruction& instruction : *block) {
      if (llvm::isa<llvm::CallInst>(instruction) && !llvm::isa<llvm::IntrinsicInst>(instruction)) return false;
    }
    instructions += block->size();
  }
  return instructions <= kMaxInstructions;
}

}  // namespace

void request_unrolling(llvm::Function& function) {
  LoopAnalyses analyses(function);
  for (llvm::Loop* loop : analyses.loops.getLoopsInPreorder()) {
    if (!loop->isInnermost() || llvm::hasUnrollTransformation(loop) != llvm::TM_Unspecified) continue;
    if (is_small(*loop) && analyses.evolution.hasLoopInvariantBackedgeTakenCount(loop)) {
      llvm::addStringMetadataToLoop(loop, "llvm.loop.unroll.count", kCopies);
    }
  }
}

}  // namespace cojvm::jit
