#include "gpu/kernel/real_additions.hpp"

#include <llvm/Analysis/CFG.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>

#include "gpu/device/log_format.hpp"
#include "gpu/kernel/data_flow.hpp"
#include "gpu/kernel/repetition.hpp"
#include "gpu/kernel/shared_stores.hpp"
#include "gpu/ordered_additions.hpp"
#include "jit/frontend/emitter.hpp"

namespace cojvm::gpu {
namespace {

using jit::Emitter;
using llvm::AtomicRMWInst;
using llvm::Instruction;
using llvm::Value;

bool is_noted(const Update& update) { return !update.binned && update.load->getType()->isFloatingPointTy(); }

const llvm::MDNode* kind_of(const Instruction& access) { return access.getMetadata(llvm::LLVMContext::MD_tbaa); }

Value* load_slot(Emitter& ir, llvm::Type* type, AccumulatorSlot slot) {
  return ir.CreateLoad(type, ir.at(ir.function().getArg(kAccumulatorsParameter), slot * sizeof(vm::Value)));
}

void add_at_once(Emitter& ir, AtomicRMWInst& addition) {
  llvm::MDNode* kind = addition.getMetadata(llvm::LLVMContext::MD_tbaa);
  Value* old = ir.load(addition.getType(), addition.getPointerOperand(), kind);
  ir.store(ir.CreateFAdd(old, addition.getValOperand()), addition.getPointerOperand(), kind);
}

void note_on_core(Emitter& ir, AtomicRMWInst& addition) {
  auto* type = llvm::FunctionType::get(ir.getVoidTy(), {ir.getPtrTy(), ir.getInt64Ty(), ir.getDoubleTy()}, false);
  Value* note = ir.CreateIntToPtr(ir.getInt64(reinterpret_cast<std::uintptr_t>(&ChunkAdditions::note)), ir.getPtrTy());
  Value* place = ir.CreateOr(ir.CreatePtrToInt(addition.getPointerOperand(), ir.getInt64Ty()),
                             addition.getType()->isFloatTy() ? ChunkAdditions::kFloatPlace : 0);
  llvm::CallInst* call = ir.CreateCall(type, note,
                                       {load_slot(ir, ir.getPtrTy(), kAdditionsSlot), place,
                                        ir.CreateFPCast(addition.getValOperand(), ir.getDoubleTy())});
  call->setDoesNotThrow();
  call->setOnlyAccessesInaccessibleMemory();  // The kernel has no other use for the sums.
}

void note_on_device(Emitter& ir, AtomicRMWInst& addition) {
  llvm::Type* word = ir.getInt64Ty();
  Value* log = load_slot(ir, ir.getPtrTy(), kAdditionsSlot);
  const auto setting = [&](std::size_t offset) {
    llvm::LoadInst* load = ir.CreateLoad(word, ir.at(log, offset));
    load->setMetadata(llvm::LLVMContext::MD_invariant_load, llvm::MDNode::get(ir.getContext(), {}));
    return load;
  };
  Value* number = ir.CreateAtomicRMW(AtomicRMWInst::Add, ir.at(log, offsetof(LogHeader, count)), ir.getInt64(1), {},
                                     llvm::AtomicOrdering::Monotonic);
  Value* has_room = ir.CreateICmpULT(number, setting(offsetof(LogHeader, capacity)));
  ir.SetInsertPoint(llvm::SplitBlockAndInsertIfThen(has_room, &addition, false));

  Value* distance =
      ir.CreateSub(ir.CreatePtrToInt(addition.getPointerOperand(), word), setting(offsetof(LogHeader, lowest_place)));
  Value* place = ir.CreateOr(ir.CreateLShr(distance, 1), addition.getType()->isFloatTy() ? kFloatKey : 0);
  Value* key = ir.CreateOr(ir.CreateShl(place, setting(offsetof(LogHeader, iteration_bits))),
                           load_slot(ir, word, kPositionSlot));
  Value* entry = ir.CreatePtrAdd(ir.at(log, sizeof(LogHeader)), ir.CreateMul(number, ir.getInt64(sizeof(LogEntry))));
  ir.CreateAlignedStore(key, entry, llvm::Align(alignof(LogEntry)));
  ir.CreateStore(ir.CreateFPCast(addition.getValOperand(), ir.getDoubleTy()), ir.at(entry, offsetof(LogEntry, amount)));
}

}  // namespace

void guard_real_additions(std::span<const Update> updates, const Outline& outline, Kernel& kernel) {
  const auto is_part_of_one = [&](const Instruction& access) {
    return llvm::any_of(
        updates, [&](const Update& one) { return is_noted(one) && (one.load == &access || one.store == &access); });
  };
  for (const Update& update : llvm::make_filter_range(updates, is_noted)) {
    const std::optional<std::uint32_t> sums =
        outline.argument_number(lineage_of(*update.store->getPointerOperand()).source);
    for (Instruction& access : llvm::instructions(*outline.function)) {
      const Value* place = kind_of(access) == kind_of(*update.store) ? place_in_heap(access) : nullptr;
      if (place == nullptr || is_part_of_one(access)) continue;
      if (!llvm::isPotentiallyReachable(update.store, &access)) continue;
      const std::optional<std::uint32_t> other = outline.argument_number(lineage_of(*place).source);
      if (!other || !Emitter::element_read_by(*update.load)) {
        throw jit::Refusal{fmt::format("line {} may use the sum that line {} adds to: use it in a later loop",
                                       line_of(access), line_of(*update.store))};
      }
      kernel.hazards.emplace(*sums, *other);
    }
  }
}

void settle_real_additions(llvm::Function& iteration, Adding adding) {
  constexpr std::array kWays{add_at_once, note_on_core, note_on_device};
  std::vector<AtomicRMWInst*> additions;
  for (Instruction& instruction : llvm::instructions(iteration)) {
    auto* update = llvm::dyn_cast<AtomicRMWInst>(&instruction);
    if (update != nullptr && update->isFloatingPointOperation()) additions.push_back(update);
  }
  for (AtomicRMWInst* addition : additions) {
    Emitter ir(addition);
    kWays[raw(adding)](ir, *addition);
    addition->eraseFromParent();
  }
}

}  // namespace cojvm::gpu
