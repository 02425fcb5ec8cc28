#include "gpu/kernel/data_flow.hpp"

#include <llvm/ADT/SetVector.h>
#include <llvm/Analysis/ValueTracking.h>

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
  return stored != nullptr &&
         comes_from(*store.getValueOperand(), [&](const llvm::MDNode* loaded) { return loaded == stored; });
}

}  // namespace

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
      if (llvm::isa<llvm::StoreInst>(user)) return true;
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
