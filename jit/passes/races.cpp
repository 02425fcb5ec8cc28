#include "jit/passes/races.hpp"

#include <llvm/Analysis/LoopInfo.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/Dominators.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/Instructions.h>

namespace cojvm::jit {
namespace {

using llvm::AtomicOrdering;

/// Headers never change, and the function's variables and parameters are the thread's own.
bool may_race(llvm::Instruction& access) {
  const llvm::Value* place = llvm::getLoadStorePointerOperand(&access);
  if (place == nullptr || access.hasMetadata(llvm::LLVMContext::MD_invariant_load)) return false;
  return !llvm::isa<llvm::AllocaInst, llvm::Argument>(llvm::getUnderlyingObject(place));
}

bool can_be_atomic(llvm::Instruction& access) {
  llvm::Type* type = llvm::getLoadStoreType(&access);
  if (access.isVolatile() || type->isVectorTy()) return false;
  return llvm::getLoadStoreAlignment(&access).value() >= access.getDataLayout().getTypeStoreSize(type);
}

void change_ordering(llvm::Instruction& access, AtomicOrdering from, AtomicOrdering to) {
  if (auto* load = llvm::dyn_cast<llvm::LoadInst>(&access); load != nullptr && load->getOrdering() == from) {
    load->setAtomic(to);
  }
  if (auto* store = llvm::dyn_cast<llvm::StoreInst>(&access); store != nullptr && store->getOrdering() == from) {
    store->setAtomic(to);
  }
}

}  // namespace

void allow_races(llvm::Function& function) {
  // Or else a loop becomes a call of memcpy or memset, which promise to keep only bytes whole.
  function.addFnAttr("no-builtins");
  for (llvm::Instruction& access : llvm::instructions(function)) {
    if (may_race(access) && can_be_atomic(access)) {
      change_ordering(access, AtomicOrdering::NotAtomic, AtomicOrdering::Unordered);
    }
  }
}

void expose_to_vectorizer(llvm::Function& function) {
  const llvm::DominatorTree dominators(function);
  const llvm::LoopInfo loops(dominators);
  for (llvm::BasicBlock& block : function) {
    const llvm::Loop* loop = loops.getLoopFor(&block);
    if (loop == nullptr || !loop->isInnermost()) continue;
    for (llvm::Instruction& access : block)
      change_ordering(access, AtomicOrdering::Unordered, AtomicOrdering::NotAtomic);
  }
}

}  // namespace cojvm::jit
