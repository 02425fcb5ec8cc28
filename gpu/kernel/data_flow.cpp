#include "gpu/kernel/data_flow.hpp"

#include <llvm/ADT/DenseSet.h>
#include <llvm/ADT/SetVector.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/CFG.h>

namespace cojvm::gpu {
namespace {

using llvm::Instruction;
using llvm::LoadInst;
using llvm::Value;

/// Null unless the access is to a field or an element.
const llvm::MDNode* kind_of(const Instruction& access) {
  const bool is_header = access.hasMetadata(llvm::LLVMContext::MD_invariant_load);
  return is_header ? nullptr : access.getMetadata(llvm::LLVMContext::MD_tbaa);
}

/// Whether the value is computed from a load whose kind passes the test.
bool comes_from(const Value& value, llvm::function_ref<bool(const llvm::MDNode* kind)> is_wanted) {
  llvm::SetVector<const Value*> sources;
  sources.insert(&value);
  for (std::size_t i = 0; i < sources.size(); ++i) {
    const auto* source = llvm::dyn_cast<Instruction>(sources[i]);
    if (source == nullptr) continue;
    if (llvm::isa<LoadInst>(source) && is_wanted(kind_of(*source))) return true;
    sources.insert(source->value_op_begin(), source->value_op_end());
  }
  return false;
}

bool is_update(const llvm::StoreInst& store) {
  const llvm::MDNode* stored = kind_of(store);
  return stored != nullptr && !store.hasMetadata(kMayCollide) &&
         comes_from(*store.getValueOperand(), [&](const llvm::MDNode* loaded) { return loaded == stored; });
}

using Pairs = llvm::DenseSet<std::pair<const Value*, const Value*>>;

bool are_same(const Value* earlier, const Value* later, Pairs& seen) {
  if (earlier == later || !seen.insert({earlier, later}).second) return true;
  const auto* a = llvm::dyn_cast<Instruction>(earlier);
  const auto* b = llvm::dyn_cast<Instruction>(later);
  if (a == nullptr || b == nullptr || !a->isSameOperationAs(b) ||
      llvm::isa<llvm::PHINode, llvm::AllocaInst, llvm::FreezeInst>(a))
    return false;
  const auto* load = llvm::dyn_cast<LoadInst>(a);
  if (load != nullptr ? may_change_between(*load, *b) && may_change_between(*llvm::cast<LoadInst>(b), *a)
                      : a->mayReadOrWriteMemory())
    return false;
  for (unsigned i = 0; i < a->getNumOperands(); ++i) {
    if (!are_same(a->getOperand(i), b->getOperand(i), seen)) return false;
  }
  return true;
}

}  // namespace

bool is_unused(const Value& value) {
  const auto* instruction = llvm::dyn_cast<Instruction>(&value);
  if (instruction == nullptr || instruction->mayHaveSideEffects() || instruction->isTerminator() ||
      llvm::isa<llvm::PHINode>(value))
    return false;
  return llvm::all_of(value.users(), [](const llvm::User* user) { return is_unused(*user); });
}

bool are_same(const Value* earlier, const Value* later) {
  Pairs seen;
  return are_same(earlier, later, seen);
}

bool may_change_between(const LoadInst& load, const Instruction& later) {
  llvm::SetVector<const Instruction*> starts;
  starts.insert(&later);
  for (std::size_t i = 0; i < starts.size(); ++i) {
    const Instruction* step = starts[i]->getPrevNode();
    for (; step != nullptr && step != &load; step = step->getPrevNode()) {
      if (step->mayWriteToMemory() && kind_of(load) != nullptr && kind_of(*step) == kind_of(load)) return true;
    }
    if (step != nullptr) continue;
    if (starts[i]->getParent()->isEntryBlock()) return true;
    for (const llvm::BasicBlock* before : llvm::predecessors(starts[i]->getParent()))
      starts.insert(before->getTerminator());
  }
  return false;
}

bool depends_on_data(const Value& value) {
  return comes_from(value, [](const llvm::MDNode* kind) { return kind != nullptr; });
}

bool leads_to_update(const Value& reference, llvm::function_ref<bool(const Value* index)> is_fixed) {
  return llvm::any_of(reference.users(), [&](const llvm::User* user) {
    if (const auto* store = llvm::dyn_cast<llvm::StoreInst>(user)) {
      return store->getPointerOperand() == &reference && is_update(*store);
    }
    if (llvm::isa<llvm::GetElementPtrInst>(user)) {
      const Value* index = user->getOperand(1);
      if (const auto* widened = llvm::dyn_cast<llvm::ZExtInst>(index)) index = widened->getOperand(0);
      return is_fixed(index) && leads_to_update(*user, is_fixed);
    }
    return llvm::isa<LoadInst>(user) && user->getType()->isPointerTy() && leads_to_update(*user, is_fixed);
  });
}

// A reference that is stored in a temporary object may come out again anywhere.
bool leads_to_stores(const Value& reference) {
  llvm::SetVector<const Value*> pointers;
  pointers.insert(&reference);
  for (std::size_t i = 0; i < pointers.size(); ++i) {
    for (const llvm::User* user : pointers[i]->users()) {
      if (llvm::isa<llvm::StoreInst, llvm::AtomicRMWInst, llvm::AtomicCmpXchgInst>(user)) return true;
      if (user->getType()->isPointerTy()) pointers.insert(user);
    }
  }
  return false;
}

// The loads of the arguments have no kind.
Lineage lineage_of(const Value& pointer) {
  Lineage lineage{llvm::getUnderlyingObject(&pointer, 0), 0};
  for (;; ++lineage.depth) {
    const auto* load = llvm::dyn_cast<LoadInst>(lineage.source);
    if (load == nullptr || kind_of(*load) == nullptr) return lineage;
    lineage.source = llvm::getUnderlyingObject(load->getPointerOperand(), 0);
  }
}

}  // namespace cojvm::gpu
