#pragma once

#include <llvm/ADT/DenseMap.h>
#include <llvm/IR/Instructions.h>

#include <vector>

namespace cojvm::jit::direct {

/// The order in which blocks get their code: each after the one that most likely leads to it, and the rare ones last.
class Schedule {
 public:
  struct Edge {
    unsigned from;
    float probability;
    bool is_rare;
  };
  struct Block {
    llvm::BasicBlock* block;
    llvm::SmallVector<Edge, 2> ways_in;
    float frequency = 0;  ///< Estimated passes for each call.
  };

  explicit Schedule(llvm::Function& function);

  /// Without the unreachable ones, and those that are only an exit.
  const std::vector<Block>& blocks() const { return blocks_; }
  unsigned number_of(const llvm::BasicBlock* block) const { return numbers_.lookup(block); }

 private:
  void order_blocks(llvm::Function& function);
  void find_ways_in();
  void move_rare_blocks_last();
  void estimate_frequencies();

  std::vector<Block> blocks_;
  llvm::DenseMap<const llvm::BasicBlock*, unsigned> numbers_;
};

/// Leaves out what a constant condition rules out.
llvm::SmallVector<llvm::BasicBlock*, 2> live_successors(const llvm::BasicBlock& block);
bool is_exit_call(const llvm::Instruction& instruction);
/// The call, if the block is only a cold exit. It then counts as part of the branch to it.
llvm::CallInst* as_plain_exit(llvm::BasicBlock* block);

}  // namespace cojvm::jit::direct
