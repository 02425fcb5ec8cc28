#include "jit/cpu/safepoints.hpp"

#include <llvm/Analysis/LoopInfo.h>
#include <llvm/IR/Dominators.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>

#include "base/check.hpp"
#include "jit/cpu/live_references.hpp"

namespace cojvm::jit {
namespace {

using llvm::AllocaInst;
using llvm::CallInst;
using llvm::Instruction;
using llvm::Value;

constexpr const char* kSiteBundle = "cojvm.site";
constexpr std::size_t kWordBytes = sizeof(vm::Value);

bool is_cold(const CallInst* call) { return call->hasFnAttr(llvm::Attribute::Cold); }

bool holds_outgoing_arguments(const AllocaInst& variable) {
  return llvm::any_of(variable.users(), [](const llvm::User* user) {
    return llvm::isa<CallInst>(user) && !llvm::isa<llvm::IntrinsicInst>(user);
  });
}

/// Lays out and fills one block of the stack:
///
///     | outgoing arguments | vm::Frame | slots ...
class FrameBuilder {
 public:
  FrameBuilder(llvm::Function& function, Code& code) : ir_(&function.getEntryBlock().front()), code_(code) {
    for (Instruction& instruction : llvm::instructions(function)) {
      // Or else the code generator may put a load off until after its object has died.
      instruction.setMetadata(llvm::LLVMContext::MD_invariant_load, nullptr);
      auto* call = llvm::dyn_cast<CallInst>(&instruction);
      if (call != nullptr && call->getOperandBundle(kSiteBundle)) calls_.push_back(call);
      if (auto* variable = llvm::dyn_cast<AllocaInst>(&instruction)) variables_.push_back(variable);
    }
  }

  void build() {
    if (calls_.empty()) return;
    const CallsByReference live = find_live_references(ir_.function(), calls_);
    block_ = ir_.CreateAlloca(ir_.getInt64Ty());
    const bool calls_often = !llvm::all_of(calls_, is_cold);
    const std::vector<std::pair<AllocaInst*, std::size_t>> offsets = place_variables();
    if (calls_often) fill_frame();

    std::vector<std::pair<Instruction*, std::uint32_t>> kept;
    for (const auto& [reference, calls] : live) {
      if (llvm::all_of(calls, is_cold)) {
        for (CallInst* call : calls) stored_late_[call].push_back(reference);
        continue;
      }
      ir_.SetInsertPoint(*reference->getInsertionPointAfterDef());
      const std::uint32_t first = std::exchange(slot_count_, store_in_slots(reference, slot_count_));
      for (CallInst* call : calls) add_slots(live_slots_[call], first, slot_count_);
      if (reference->getType()->isPointerTy()) kept.emplace_back(reference, first);
    }
    std::uint32_t end = slot_count_;
    for (CallInst* call : calls_) end = std::max(end, link_around(call, calls_often));
    block_->setAllocatedType(llvm::ArrayType::get(ir_.getInt8Ty(), slot_offset(end)));
    if (!kept.empty()) {
      const llvm::DominatorTree dominators(ir_.function());
      const llvm::LoopInfo loops(dominators);
      for (const auto& [reference, slot] : kept)
        reload(*reference, slot, live.find(reference)->second, dominators, loops);
    }

    for (const auto& [variable, offset] : offsets) {
      ir_.SetInsertPoint(block_->getNextNode());
      variable->replaceAllUsesWith(ir_.at(block_, offset));
      variable->eraseFromParent();
    }
    for (const auto& [marked, plain] : plain_calls_) {
      marked->replaceAllUsesWith(plain);
      marked->eraseFromParent();
    }
  }

 private:
  std::size_t slot_offset(std::uint32_t slot) const { return frame_offset_ + sizeof(vm::Frame) + slot * kWordBytes; }
  Value* frame_field(std::size_t offset) { return ir_.at(block_, frame_offset_ + offset); }
  Value* top_frame() { return ir_.at(ir_.function().getArg(0), offsetof(vm::JavaThread, top_frame)); }
  static std::uint32_t words_in(llvm::TypeSize bytes) { return llvm::divideCeil(bytes.getFixedValue(), kWordBytes); }
  static void add_slots(std::vector<std::uint32_t>& slots, std::uint32_t first, std::uint32_t end) {
    llvm::append_range(slots, llvm::seq(first, end));
  }

  /// The other variables are objects on the stack, and get slots that are always live.
  std::vector<std::pair<AllocaInst*, std::size_t>> place_variables() {
    llvm::partition(variables_, [](const AllocaInst* variable) { return holds_outgoing_arguments(*variable); });
    std::vector<std::pair<AllocaInst*, std::size_t>> offsets;
    for (AllocaInst* variable : variables_) {
      const std::uint32_t words = words_in(*variable->getAllocationSize(variable->getDataLayout()));
      if (holds_outgoing_arguments(*variable)) {
        offsets.emplace_back(variable, std::exchange(frame_offset_, frame_offset_ + words * kWordBytes));
      } else {
        offsets.emplace_back(variable, slot_offset(std::exchange(slot_count_, slot_count_ + words)));
      }
    }
    for (CallInst* call : calls_) add_slots(live_slots_[call], 0, slot_count_);
    return offsets;
  }

  void fill_frame() {
    Value* caller = ir_.CreateLoad(ir_.getPtrTy(), top_frame(), /*isVolatile=*/true);
    ir_.CreateStore(caller, frame_field(offsetof(vm::Frame, caller)));
    ir_.CreateStore(ir_.null(), frame_field(offsetof(vm::Frame, method)));
  }

  /// Returns the next free slot.
  std::uint32_t store_in_slots(Instruction* reference, std::uint32_t first) {
    ir_.CreateAlignedStore(reference, ir_.at(block_, slot_offset(first)), llvm::Align(kWordBytes));
    return first + words_in(reference->getDataLayout().getTypeStoreSize(reference->getType()));
  }

  /// Code that comes after a call takes the reference from its slot, which spares it a saved register or a second copy
  /// on the stack. A loop without the call still keeps it in a register.
  void reload(Instruction& reference, std::uint32_t slot, llvm::ArrayRef<CallInst*> calls,
              const llvm::DominatorTree& dominators, const llvm::LoopInfo& loops) {
    for (llvm::Use& use : llvm::make_early_inc_range(reference.uses())) {
      auto* user = llvm::cast<Instruction>(use.getUser());
      const auto* marked = llvm::dyn_cast<CallInst>(user);
      if (llvm::isa<llvm::PHINode>(user) || (marked != nullptr && marked->getOperandBundle(kSiteBundle))) continue;
      const llvm::Loop* loop = loops.getLoopFor(user->getParent());
      const auto precedes = [&](CallInst* call) {
        return !is_cold(call) && (loop == nullptr || loop->contains(call)) && dominators.dominates(call, user);
      };
      if (llvm::none_of(calls, precedes)) continue;
      ir_.SetInsertPoint(user);
      use.set(ir_.CreateLoad(reference.getType(), ir_.at(block_, slot_offset(slot))));
    }
  }

  /// Returns how many slots the call needs.
  std::uint32_t link_around(CallInst* call, bool is_frame_filled) {
    ir_.SetInsertPoint(call);
    std::uint32_t end = slot_count_;
    for (Instruction* reference : stored_late_[call]) end = store_in_slots(reference, end);
    add_slots(live_slots_[call], slot_count_, end);

    const llvm::OperandBundleUse bundle = *call->getOperandBundle(kSiteBundle);
    const auto* place = Emitter::constant_at<const vm::CodeSite>(bundle.Inputs[0]);
    COJVM_CHECK(place != nullptr, "two safepoints were merged in {}", code_.unit.method->qualified_name());
    vm::CodeSite& site = code_.sites.emplace_back(*place);
    site.safepoint = &code_.safepoints.emplace_back(std::move(live_slots_[call]), code_.constants);

    if (!is_frame_filled) fill_frame();
    ir_.CreateStore(ir_.address(&site), frame_field(offsetof(vm::Frame, site)));
    ir_.CreateStore(frame_field(0), top_frame(), /*isVolatile=*/true);
    plain_calls_.emplace_back(call, CallInst::removeOperandBundle(call, bundle.getTagID(), call->getIterator()));
    ir_.CreateStore(ir_.CreateLoad(ir_.getPtrTy(), frame_field(offsetof(vm::Frame, caller))), top_frame(),
                    /*isVolatile=*/true);
    return end;
  }

  Emitter ir_;
  Code& code_;
  std::vector<CallInst*> calls_;
  std::vector<AllocaInst*> variables_;
  AllocaInst* block_ = nullptr;
  std::size_t frame_offset_ = 0;
  std::uint32_t slot_count_ = 0;
  llvm::DenseMap<CallInst*, std::vector<std::uint32_t>> live_slots_;
  /// The references that only cold calls need, which store them in slots that they all share.
  llvm::DenseMap<CallInst*, llvm::SmallVector<Instruction*>> stored_late_;
  /// Each takes its marked call's place at the end, since the lists above may name that call's result.
  std::vector<std::pair<CallInst*, Value*>> plain_calls_;
};

}  // namespace

CallInst* make_safepoint(CallInst* call, Value* site) {
  CallInst* marked = CallInst::Create(call, {llvm::OperandBundleDef(kSiteBundle, site)}, call->getIterator());
  marked->addFnAttr(llvm::Attribute::NoMerge);
  call->eraseFromParent();
  return marked;
}

CallInst* make_cold_safepoint(CallInst* call, Value* site) {
  call->addFnAttr(llvm::Attribute::Cold);
  return make_safepoint(call, site);
}

void lower_safepoints(llvm::Function& function, Code& code) { FrameBuilder(function, code).build(); }

}  // namespace cojvm::jit
