#include "jit/cpu/card_marks.hpp"

#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/CFG.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>

#include "heap/cards.hpp"
#include "jit/frontend/emitter.hpp"
#include "jit/frontend/placeholders.hpp"
#include "vm/runtime/vm.hpp"

namespace cojvm::jit {
namespace {

using llvm::BasicBlock;
using llvm::Instruction;
using llvm::Value;

constexpr unsigned kMostBlocksSearched = 24;

struct Store {
  Instruction* instruction;
  Value* place;  ///< A vector of them, for a scatter.
  Value* value;
  Value* mask = nullptr;
};

std::optional<Store> as_store(Instruction& any) {
  if (auto* store = llvm::dyn_cast<llvm::StoreInst>(&any))
    return Store{&any, store->getPointerOperand(), store->getValueOperand()};
  if (auto* exchange = llvm::dyn_cast<llvm::AtomicCmpXchgInst>(&any))
    return Store{&any, exchange->getPointerOperand(), exchange->getNewValOperand()};
  if (auto* update = llvm::dyn_cast<llvm::AtomicRMWInst>(&any))
    return Store{&any, update->getPointerOperand(), update->getValOperand()};
  const auto* call = llvm::dyn_cast<llvm::IntrinsicInst>(&any);
  const llvm::Intrinsic::ID id = call != nullptr ? call->getIntrinsicID() : llvm::Intrinsic::not_intrinsic;
  if (id != llvm::Intrinsic::masked_store && id != llvm::Intrinsic::masked_scatter) return std::nullopt;
  return Store{&any, any.getOperand(1), any.getOperand(0), any.getOperand(3)};
}

bool is_in_heap(const Value* object) {
  if (llvm::isa<llvm::AllocaInst>(object)) return false;
  if (const auto* parameter = llvm::dyn_cast<llvm::Argument>(object)) return parameter->getArgNo() != 0;  // The thread.
  if (!llvm::isa<llvm::Constant>(object)) return true;
  return vm::the_vm.node->heap_range().contains(reinterpret_cast<std::uintptr_t>(Emitter::constant_at<void>(object)));
}

bool may_be_safepoint(Instruction& instruction) {
  const auto is_placeholder = [&](const char* name) { return as_call_of(&instruction, name) != nullptr; };
  return llvm::isa<llvm::CallBase>(instruction) && !llvm::isa<llvm::IntrinsicInst>(instruction) &&
         llvm::none_of(std::array{kIsInstance, kCanStore, kRebuild}, is_placeholder);
}

/// Whether the object is sure to be young at the store, since no way from its allocation passes a safepoint.
bool is_new(Value* object, Instruction& store) {
  if (as_call_of(object, kAllocate) == nullptr && as_call_of(object, kRebuild) == nullptr) return false;
  llvm::SmallVector<Instruction*> ends{&store};
  llvm::SmallPtrSet<BasicBlock*, kMostBlocksSearched> seen;
  while (!ends.empty()) {
    BasicBlock* block = ends.back()->getParent();
    Instruction* step = ends.pop_back_val();
    for (; step != nullptr && step != object; step = step->getPrevNode()) {
      if (may_be_safepoint(*step)) return false;
    }
    if (step == object) continue;
    for (BasicBlock* before : llvm::predecessors(block)) {
      if (seen.insert(before).second) ends.push_back(before->getTerminator());
    }
    if (seen.size() > kMostBlocksSearched) return false;
  }
  return true;
}

bool needs_card(const Store& store) {
  if (!store.value->getType()->isPtrOrPtrVectorTy()) return false;
  if (const auto* constant = llvm::dyn_cast<llvm::Constant>(store.value);
      constant != nullptr && constant->isNullValue())
    return false;
  if (store.place->getType()->isVectorTy()) return true;
  llvm::SmallVector<const Value*> objects;
  llvm::getUnderlyingObjects(store.place, objects, nullptr, /*MaxLookup=*/0);
  return llvm::any_of(objects, is_in_heap) &&
         !is_new(llvm::getUnderlyingObject(store.place, /*MaxLookup=*/0), *store.instruction);
}

/// The address of a store that is masked off may be anything.
void mark(Emitter& ir, Value* place, Value* is_stored) {
  Value* address = ir.to_bits(place);
  if (is_stored != nullptr) address = ir.CreateSelect(is_stored, address, ir.getInt64(dsm::kHeapBase));
  Value* card = ir.CreateAdd(ir.CreateLShr(address, heap::kCardShift), ir.getInt64(heap::kCardTable));
  ir.store(ir.getInt8(raw(heap::Card::dirty)), ir.CreateIntToPtr(card, ir.getPtrTy()), ir.alias_tag("card"));
}

void mark(const Store& store) {
  Emitter ir(store.instruction->getNextNode());
  const auto* vector = llvm::dyn_cast<llvm::FixedVectorType>(store.value->getType());
  if (vector == nullptr) return mark(ir, store.place, nullptr);
  const unsigned lanes = vector->getNumElements();
  const bool is_scatter = store.place->getType()->isVectorTy();
  for (unsigned lane = 0; lane < lanes; ++lane) {
    const bool may_begin_card = lane % (heap::kCardBytes / heap::kSlotBytes) == 0 || lane == lanes - 1;
    if (store.mask == nullptr && !may_begin_card) continue;
    mark(ir,
         is_scatter ? ir.CreateExtractElement(store.place, lane)
                    : ir.CreatePtrAdd(store.place, ir.getInt64(std::uint64_t{lane} * heap::kSlotBytes)),
         store.mask != nullptr ? ir.CreateExtractElement(store.mask, lane) : nullptr);
  }
}

}  // namespace

void insert_card_marks(llvm::Function& function) {
  std::vector<Store> stores;
  for (Instruction& instruction : llvm::instructions(function)) {
    if (const std::optional<Store> store = as_store(instruction); store && needs_card(*store)) stores.push_back(*store);
  }
  for (const Store& store : stores) mark(store);
}

}  // namespace cojvm::jit
