// An allocation whose address never reaches a phi, memory or a call has one live object at a time, so a stack slot can
// stand for all of them. SROA then turns the slot into registers.
//
// No other thread can want such an object's monitor. Its header, which nothing reads any more, counts the entries, for
// the sake of cold exits.

#include <llvm/Analysis/ValueTracking.h>

#include <map>

#include "jit/frontend/emitter.hpp"
#include "jit/frontend/placeholders.hpp"
#include "jit/passes/passes.hpp"

namespace cojvm::jit {
namespace {

using llvm::CallInst;
using llvm::Instruction;
using llvm::Value;

/// A kernel has no heap to fall back on.
constexpr std::uint64_t kMaxIndexedBytes = heap::kHeaderBytes + (8 << 10);

vm::Class& class_of(const CallInst& allocation) {
  return *Emitter::constant_at<vm::Class>(allocation.getArgOperand(2));
}

/// Answers the questions about a new object's header, which the allocation's arguments settle.
void fold_header(CallInst& allocation) {
  Emitter ir(&allocation);
  const auto replace = [](Instruction* instruction, Value* value) {
    instruction->replaceAllUsesWith(value);
    instruction->eraseFromParent();
  };
  const auto is_header_load = [](const llvm::User* user) {
    return llvm::isa<llvm::LoadInst>(user) &&
           llvm::cast<Instruction>(user)->hasMetadata(llvm::LLVMContext::MD_invariant_load);
  };
  const llvm::SmallPtrSet<llvm::User*, 8> users(allocation.user_begin(), allocation.user_end());
  for (llvm::User* user : users) {
    if (is_header_load(user)) {
      replace(llvm::cast<Instruction>(user), ir.getInt32(raw(class_of(allocation).id)));
    } else if (CallInst* test = as_call_of(user, kIsInstance)) {
      const auto& wanted = *Emitter::constant_at<vm::Class>(test->getArgOperand(1));
      replace(test, ir.getInt1(class_of(allocation).is_subtype_of(wanted)));
    } else if (llvm::isa<llvm::GetElementPtrInst>(user)) {
      for (llvm::User* access : llvm::make_early_inc_range(user->users())) {
        if (is_header_load(access)) replace(llvm::cast<Instruction>(access), allocation.getArgOperand(0));
      }
    }
  }
}

class Candidate {
 public:
  Candidate(CallInst& allocation, bool any_index) : allocation_(allocation), any_index_(any_index) {}

  bool stays_local() { return visit_uses(allocation_, 0); }

  void move_to_stack(std::uint64_t bytes) {
    Emitter ir(&allocation_);
    llvm::AllocaInst* slot = ir.new_variable(llvm::ArrayType::get(ir.getInt8Ty(), bytes));
    ir.CreateMemSet(slot, ir.getInt8(0), bytes, slot->getAlign());
    for (llvm::BasicBlock* exit : exits_) {
      ir.SetInsertPoint(exit, exit->getFirstInsertionPt());
      Value* object =
          ir.call_named(kRebuild, ir.getPtrTy(), {allocation_.getArgOperand(2), allocation_.getArgOperand(0)},
                        llvm::MemoryEffects::inaccessibleMemOnly());
      for (const auto& [offset, type] : stored_) {
        ir.CreateStore(ir.CreateLoad(type, ir.at(slot, offset)), ir.at(object, offset));
      }
      if (!lockings_.empty()) {
        ir.call_named(kRelock, ir.getVoidTy(), {object, ir.CreateLoad(ir.getInt32Ty(), slot)},
                      llvm::MemoryEffects::inaccessibleMemOnly());
      }
      allocation_.replaceUsesWithIf(
          object, [&](const llvm::Use& use) { return llvm::cast<Instruction>(use.getUser())->getParent() == exit; });
    }
    for (CallInst* locking : lockings_) count_entries(*locking, *slot);
    for (llvm::ICmpInst* test : null_tests_) {
      test->replaceAllUsesWith(ir.getInt1(test->getPredicate() == llvm::CmpInst::ICMP_NE));
      test->eraseFromParent();
    }
    allocation_.replaceAllUsesWith(slot);
    allocation_.eraseFromParent();
  }

 private:
  static void count_entries(CallInst& locking, llvm::AllocaInst& slot) {
    Emitter ir(&locking);
    Value* entries = ir.CreateLoad(ir.getInt32Ty(), &slot);
    if (as_call_of(&locking, kLock) != nullptr) {
      ir.CreateStore(ir.CreateAdd(entries, ir.getInt32(1)), &slot);
    } else {
      Value* is_owner = ir.CreateIsNotNull(entries);
      ir.CreateStore(ir.CreateSub(entries, ir.CreateZExt(is_owner, ir.getInt32Ty())), &slot);
      locking.replaceAllUsesWith(is_owner);
    }
    locking.eraseFromParent();
  }

  bool visit_uses(Instruction& pointer, std::int64_t offset) {
    return llvm::all_of(pointer.users(),
                        [&](llvm::User* user) { return visit_use(*llvm::cast<Instruction>(user), pointer, offset); });
  }

  bool visit_use(Instruction& user, Instruction& pointer, std::int64_t offset) {
    if (llvm::isa<llvm::PHINode>(user)) return false;
    if (is_cold_exit(*user.getParent())) {
      if (!llvm::is_contained(exits_, user.getParent())) exits_.push_back(user.getParent());
      return &pointer == &allocation_ && user.getParent() != allocation_.getParent();
    }
    if (as_call_of(&user, kLock) != nullptr || as_call_of(&user, kUnlock) != nullptr) {
      lockings_.push_back(llvm::cast<CallInst>(&user));
      return !user.getFunction()->hasFnAttribute(kMayYield);  // A yield must know of every monitor before it begins.
    }
    if (llvm::isa<llvm::LoadInst>(user)) return !user.hasMetadata(llvm::LLVMContext::MD_invariant_load);
    if (auto* store = llvm::dyn_cast<llvm::StoreInst>(&user)) {
      llvm::Type* type = store->getValueOperand()->getType();
      return store->getValueOperand() != &pointer &&
             (any_index_ || stored_.emplace(offset, type).first->second == type);
    }
    if (auto* step = llvm::dyn_cast<llvm::GetElementPtrInst>(&user)) {
      llvm::APInt distance(64, 0);
      return (step->accumulateConstantOffset(user.getDataLayout(), distance) || any_index_) &&
             visit_uses(*step, offset + distance.getSExtValue());
    }
    auto* test = llvm::dyn_cast<llvm::ICmpInst>(&user);
    if (test != nullptr && llvm::isa<llvm::ConstantPointerNull>(test->getOperand(1))) null_tests_.push_back(test);
    return test != nullptr && test->isEquality();
  }

  CallInst& allocation_;
  const bool any_index_;
  std::map<std::int64_t, llvm::Type*> stored_;
  std::vector<llvm::BasicBlock*> exits_;
  std::vector<llvm::ICmpInst*> null_tests_;
  std::vector<CallInst*> lockings_;
};

}  // namespace

bool allocate_on_stack(llvm::Function& function, bool any_index) {
  bool changed = false;
  for (CallInst* allocation : calls_of(function, kAllocate)) {
    fold_header(*allocation);
    const auto* bytes = llvm::dyn_cast<llvm::ConstantInt>(allocation->getArgOperand(1));
    if (bytes == nullptr || bytes->getZExtValue() > (any_index ? kMaxIndexedBytes : kMaxStackObjectBytes)) continue;
    Candidate candidate(*allocation, any_index);
    if (!candidate.stays_local()) continue;
    candidate.move_to_stack(bytes->getZExtValue());
    changed = true;
  }
  return changed;
}

}  // namespace cojvm::jit
