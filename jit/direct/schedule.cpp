#include "jit/direct/schedule.hpp"

#include <llvm/IR/CFG.h>
#include <llvm/IR/ProfDataUtils.h>

#include <algorithm>

namespace cojvm::jit::direct {
namespace {

using llvm::BasicBlock;

constexpr std::uint32_t kRareOdds = 1000;
/// For a way that is not rare. It keeps a loop from outweighing all that follows it.
constexpr float kLeastProbability = 0.1F;
constexpr float kRareProbability = 0.001F;
constexpr unsigned kSweeps = 16;

Schedule::Edge edge_between(const BasicBlock& from, unsigned number, const BasicBlock* to, std::size_t ways) {
  const auto* branch = llvm::dyn_cast<llvm::BranchInst>(from.getTerminator());
  std::uint64_t own = 0;
  std::uint64_t other = 0;
  if (ways == 1 || branch == nullptr || !llvm::extractBranchWeights(*branch, own, other))
    return {number, 1 / static_cast<float>(ways), false};
  if (to != branch->getSuccessor(0)) std::swap(own, other);
  if (own <= 1 && other >= kRareOdds) return {number, kRareProbability, true};
  if (other <= 1 && own >= kRareOdds) return {number, 1, false};
  const float probability = static_cast<float>(own) / static_cast<float>(own + other);
  return {number, std::clamp(probability, kLeastProbability, 1 - kLeastProbability), false};
}

}  // namespace

llvm::SmallVector<BasicBlock*, 2> live_successors(const BasicBlock& block) {
  const llvm::Instruction* last = block.getTerminator();
  if (const auto* branch = llvm::dyn_cast<llvm::BranchInst>(last); branch != nullptr && branch->isConditional()) {
    if (const auto* known = llvm::dyn_cast<llvm::ConstantInt>(branch->getCondition()))
      return {branch->getSuccessor(known->isOne() ? 0 : 1)};
  }
  llvm::SmallVector<BasicBlock*, 2> all;
  for (unsigned index = 0; index < last->getNumSuccessors(); ++index) {
    if (!llvm::is_contained(all, last->getSuccessor(index))) all.push_back(last->getSuccessor(index));
  }
  return all;
}

// No other call has a variable number of arguments.
bool is_exit_call(const llvm::Instruction& instruction) {
  const auto* call = llvm::dyn_cast<llvm::CallInst>(&instruction);
  return call != nullptr && call->getFunctionType()->isVarArg();
}

llvm::CallInst* as_plain_exit(BasicBlock* block) {
  return is_exit_call(block->front()) ? llvm::cast<llvm::CallInst>(&block->front()) : nullptr;
}

Schedule::Schedule(llvm::Function& function) {
  order_blocks(function);
  find_ways_in();
  estimate_frequencies();
  move_rare_blocks_last();
}

/// A depth-first search that takes the likely way last, so that it comes first in the reverse order.
void Schedule::order_blocks(llvm::Function& function) {
  std::vector<std::pair<BasicBlock*, llvm::SmallVector<BasicBlock*, 2>>> path;
  const auto enter = [&](BasicBlock* block) {
    if (as_plain_exit(block) != nullptr && !block->isEntryBlock()) return;
    if (!numbers_.try_emplace(block).second) return;
    auto& ways = path.emplace_back(block, live_successors(*block)).second;
    if (ways.size() == 2 && edge_between(*block, 0, ways[0], 2).probability < 0.5F) std::swap(ways[0], ways[1]);
  };
  enter(&function.getEntryBlock());
  while (!path.empty()) {
    if (path.back().second.empty()) {
      blocks_.push_back({path.back().first});
      path.pop_back();
    } else {
      enter(path.back().second.pop_back_val());
    }
  }
  std::ranges::reverse(blocks_);
  for (unsigned number = 0; number < blocks_.size(); ++number) numbers_[blocks_[number].block] = number;
}

void Schedule::find_ways_in() {
  for (unsigned number = 0; number < blocks_.size(); ++number) {
    const BasicBlock& from = *blocks_[number].block;
    const auto ways = live_successors(from);
    for (const BasicBlock* to : ways) {
      if (const auto found = numbers_.find(to); found != numbers_.end())
        blocks_[found->second].ways_in.push_back(edge_between(from, number, to, ways.size()));
    }
  }
}

void Schedule::estimate_frequencies() {
  blocks_[0].frequency = 1;
  bool has_loops = true;
  for (unsigned sweep = 0; sweep < kSweeps && std::exchange(has_loops, false); ++sweep) {
    for (unsigned number = 1; number < blocks_.size(); ++number) {
      float sum = 0;
      for (const Edge& edge : blocks_[number].ways_in) {
        sum += blocks_[edge.from].frequency * edge.probability;
        has_loops |= edge.from >= number;
      }
      blocks_[number].frequency = sum;
    }
  }
}

void Schedule::move_rare_blocks_last() {
  std::vector<bool> is_rare(blocks_.size());
  for (unsigned number = 1; number < blocks_.size(); ++number) {
    is_rare[number] = llvm::all_of(blocks_[number].ways_in, [&](const Edge& edge) {
      return edge.is_rare || edge.from >= number || is_rare[edge.from];
    });
  }
  std::vector<unsigned> order;
  for (const bool takes_rare : {false, true}) {
    for (unsigned number = 0; number < blocks_.size(); ++number) {
      if (is_rare[number] == takes_rare) order.push_back(number);
    }
  }

  std::vector<unsigned> new_numbers(blocks_.size());
  std::vector<Block> moved;
  for (const unsigned number : order) {
    numbers_[blocks_[number].block] = new_numbers[number] = moved.size();
    moved.push_back(std::move(blocks_[number]));
  }
  for (Block& block : moved) {
    for (Edge& edge : block.ways_in) edge.from = new_numbers[edge.from];
  }
  blocks_ = std::move(moved);
}

}  // namespace cojvm::jit::direct
