#include "gpu/kernel/variation.hpp"

#include <llvm/ADT/PostOrderIterator.h>
#include <llvm/ADT/SetVector.h>

#include "gpu/kernel/outline.hpp"
#include "jit/frontend/emitter.hpp"
#include "jit/frontend/placeholders.hpp"

namespace cojvm::gpu {
namespace {

using llvm::BasicBlock;
using llvm::Instruction;

bool grow(DimensionSet& set, DimensionSet more) { return std::exchange(set, set | more) != (set | more); }

/// Each iteration has temporaries of its own, and may have put anything in them.
bool is_temporary(Instruction& instruction) {
  return llvm::isa<llvm::AllocaInst>(instruction) || jit::as_call_of(&instruction, jit::kAllocate) != nullptr;
}

bool ends_iteration(const BasicBlock* block) {
  const BasicBlock* next = block->getSingleSuccessor();
  return next != nullptr && llvm::isa<llvm::ReturnInst>(next->getTerminator());
}

/// A check does not choose, since nothing follows its failure.
bool chooses(const BasicBlock& block) {
  return llvm::count_if(llvm::successors(&block), std::not_fn(ends_iteration)) > 1;
}

}  // namespace

Variation::Variation(llvm::Function& iteration) : dominators_(iteration), loops_(dominators_) {
  const auto define = [&](const llvm::Value* value, DimensionSet set) { values_[value] = addresses_[value] = set; };
  for (unsigned d = 0; d < kParallelDimensions; ++d) define(iteration.getArg(kIndexParameters + d), 1U << d);
  const llvm::ReversePostOrderTraversal<llvm::Function*> blocks(&iteration);
  for (BasicBlock* block : blocks) {
    for (Instruction& instruction : *block) define(&instruction, is_temporary(instruction) ? kParallelSet : 0);
  }

  for (bool has_grown = true; std::exchange(has_grown, false);) {
    for (const BasicBlock* block : blocks) {
      for (const Instruction& instruction : *block) has_grown |= update(instruction);
      if (!chooses(*block) || !grow(branches_[block], values_[block->getTerminator()])) continue;
      has_grown = true;
      for (const llvm::Loop* loop = loops_.getLoopFor(block); loop != nullptr; loop = loop->getParentLoop()) {
        branches_in_[loop] |= branches_[block];
      }
    }
  }
}

bool Variation::update(const Instruction& instruction) {
  DimensionSet value = 0;
  DimensionSet address = 0;
  for (const llvm::Use& operand : instruction.operands()) {
    value |= of_value(operand);
    address |= of_address(operand);
  }
  if (const auto* phi = llvm::dyn_cast<llvm::PHINode>(&instruction)) {
    if (loops_.isLoopHeader(phi->getParent())) {
      address = value;
    } else if (phi->hasConstantValue() == nullptr) {
      value |= of_way_to(*phi->getParent());
    }
  }
  const bool has_value_grown = grow(values_[&instruction], value);
  return grow(addresses_[&instruction], address) || has_value_grown;
}

DimensionSet Variation::at_use(const Table& table, const llvm::Use& use) const {
  DimensionSet set = table.lookup(use.get());
  const auto* definition = llvm::dyn_cast<Instruction>(use.get());
  const llvm::Loop* loop = definition != nullptr ? loops_.getLoopFor(definition->getParent()) : nullptr;
  for (; loop != nullptr && !loop->contains(llvm::cast<Instruction>(use.getUser())); loop = loop->getParentLoop()) {
    set |= branches_in_.lookup(loop);
  }
  return set;
}

/// Of the branches that decide from where the block is entered.
DimensionSet Variation::of_way_to(const BasicBlock& join) const {
  const BasicBlock* fork = dominators_[&join]->getIDom()->getBlock();
  llvm::SetVector<const BasicBlock*> between(llvm::pred_begin(&join), llvm::pred_end(&join));
  DimensionSet set = 0;
  for (std::size_t i = 0; i < between.size(); ++i) {
    const BasicBlock* block = between[i];
    set |= branches_.lookup(block);
    if (block != fork) between.insert(llvm::pred_begin(block), llvm::pred_end(block));
  }
  return set;
}

}  // namespace cojvm::gpu
