#include "gpu/kernel/load_grouping.hpp"

#include <llvm/Analysis/LoopInfo.h>
#include <llvm/Analysis/LoopIterator.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/Dominators.h>
#include <llvm/IR/Instructions.h>
#include <llvm/Transforms/Utils/LoopUtils.h>

#include <algorithm>
#include <bit>
#include <map>

#include "jit/engine.hpp"

namespace cojvm::gpu {
namespace {

using llvm::BasicBlock;
using llvm::Instruction;
using llvm::Loop;

/// Each takes a register or two until it is used.
constexpr unsigned kMaxLoadsInFlight = 32;
constexpr unsigned kMaxCopies = 8;
constexpr unsigned kMaxUnrolledInstructions = 600;
constexpr unsigned kCallInstructions = 100;

struct Loops {
  explicit Loops(llvm::Function& function) : dominators(function), info(dominators) {}

  llvm::DominatorTree dominators;
  llvm::LoopInfo info;
};

/// Whether an iteration that begins also ends, and writes nothing.
bool only_reads(const Loop& loop) {
  const auto is_harmless = [](const BasicBlock* block) {
    return std::ranges::none_of(*block, &Instruction::mayHaveSideEffects);
  };
  return loop.isInnermost() && loop.getLoopLatch() != nullptr && loop.getExitingBlock() == loop.getLoopLatch() &&
         std::ranges::all_of(loop.blocks(), is_harmless);
}

/// The loads that each iteration makes, and could make at its start, with what they need. They come in stages: first
/// all that wait for no load, then all that wait for one, and so on.
std::vector<Instruction*> early_loads(Loop& loop, const Loops& loops) {
  llvm::LoopBlocksRPO blocks(&loop);
  blocks.perform(&loops.info);
  std::map<const llvm::Value*, unsigned> ready_at;
  for (const llvm::PHINode& phi : loop.getHeader()->phis()) ready_at[&phi] = 0;
  std::vector<std::pair<Instruction*, unsigned>> movable;
  for (BasicBlock* block : blocks) {
    if (!loops.dominators.dominates(block, loop.getLoopLatch())) continue;
    for (Instruction& instruction : *block) {
      const bool is_load = llvm::isa<llvm::LoadInst>(instruction);
      if (llvm::isa<llvm::PHINode>(instruction) || !(is_load || llvm::isSafeToSpeculativelyExecute(&instruction)))
        continue;
      const auto is_ready = [&](const llvm::Value* in) { return loop.isLoopInvariant(in) || ready_at.contains(in); };
      if (!llvm::all_of(instruction.operand_values(), is_ready)) continue;
      unsigned stage = 0;
      for (const llvm::Value* in : instruction.operand_values())
        stage = std::max(stage, ready_at.contains(in) ? ready_at[in] : 0);
      ready_at[&instruction] = stage + (is_load ? 1 : 0);
      movable.emplace_back(&instruction, stage);
    }
  }

  std::vector<std::vector<Instruction*>> stages;
  llvm::SmallPtrSet<const llvm::Value*, 32> needed;
  for (const auto& [instruction, stage] : llvm::reverse(movable)) {
    if (!llvm::isa<llvm::LoadInst>(instruction) && !needed.contains(instruction)) continue;
    needed.insert(instruction->value_op_begin(), instruction->value_op_end());
    stages.resize(std::max<std::size_t>(stages.size(), stage + 1));
    stages[stage].push_back(instruction);
  }
  std::vector<Instruction*> early;
  for (const std::vector<Instruction*>& stage : stages) early.insert(early.end(), stage.rbegin(), stage.rend());
  return early;
}

unsigned copies_for(Loop& loop, const Loops& loops) {
  const unsigned loads = std::ranges::count_if(early_loads(loop, loops), llvm::IsaPred<llvm::LoadInst>);
  unsigned size = 0;
  for (const BasicBlock* block : loop.blocks()) {
    for (const Instruction& instruction : *block) {
      const auto* call = llvm::dyn_cast<llvm::CallInst>(&instruction);
      size += call != nullptr && call->getIntrinsicID() == llvm::Intrinsic::not_intrinsic ? kCallInstructions : 1;
    }
  }
  return loads == 0
             ? 1
             : std::bit_floor(std::min({kMaxCopies, kMaxLoadsInFlight / loads, kMaxUnrolledInstructions / size}));
}

void unroll(llvm::Function& entry) {
  const Loops loops(entry);
  for (Loop* loop : loops.info.getLoopsInPreorder()) {
    if (!only_reads(*loop) || llvm::hasUnrollTransformation(loop) == llvm::TM_SuppressedByUser) continue;
    if (const unsigned copies = copies_for(*loop, loops); copies > 1) {
      llvm::addStringMetadataToLoop(loop, "llvm.loop.unroll.count", copies);
    }
  }
  jit::run_passes(*entry.getParent(), "function(loop-unroll,instcombine<no-verify-fixpoint>,simplifycfg)");
}

}  // namespace

bool has_loads_in_loops(llvm::Function& iteration) {
  const Loops loops(iteration);
  return std::ranges::any_of(iteration, [&](const BasicBlock& block) {
    return loops.info.getLoopFor(&block) != nullptr && llvm::any_of(block, llvm::IsaPred<llvm::LoadInst>);
  });
}

void group_loads(llvm::Function& entry) {
  jit::run_passes(
      *entry.getParent(),
      "always-inline,function(sroa<modify-cfg>,early-cse<memssa>,instcombine<no-verify-fixpoint>,simplifycfg,"
      "loop-mssa(loop-rotate,licm),gvn,instcombine<no-verify-fixpoint>,simplifycfg,"
      "loop(indvars,loop-deletion),instcombine<no-verify-fixpoint>,simplifycfg)");
  unroll(entry);
  const Loops loops(entry);
  for (Loop* loop : loops.info.getLoopsInPreorder()) {
    if (!only_reads(*loop)) continue;
    Instruction* rest = loop->getHeader()->getFirstNonPHI();
    for (Instruction* instruction : early_loads(*loop, loops)) {
      if (instruction == rest) {
        rest = rest->getNextNode();
      } else {
        instruction->moveBefore(rest);
      }
    }
  }
}

}  // namespace cojvm::gpu
