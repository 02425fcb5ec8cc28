#include "jit/cpu/lowering.hpp"

#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/InstIterator.h>

#include "jit/cpu/card_marks.hpp"
#include "jit/cpu/runtime_calls.hpp"
#include "jit/cpu/safepoints.hpp"
#include "jit/frontend/emitter.hpp"
#include "jit/frontend/placeholders.hpp"
#include "jit/passes/prefetch.hpp"
#include "vm/runtime/borders.hpp"
#include "vm/runtime/synchronization.hpp"

namespace cojvm::jit {
namespace {

using llvm::BasicBlock;
using llvm::CallInst;
using llvm::Value;
using runtime::ClassCache;

/// Replaces one call by code with several ways to a result.
class Expansion : public Emitter {
 public:
  explicit Expansion(CallInst* call) : Emitter(*call->getModule()), call_(call) {
    BasicBlock* before = call->getParent();
    after_ = before->splitBasicBlock(call);
    before->getTerminator()->eraseFromParent();
    if (!call->getType()->isVoidTy()) result_ = llvm::PHINode::Create(call->getType(), 2, "", after_->begin());
    SetInsertPoint(before);
  }
  ~Expansion() {
    if (result_ != nullptr) call_->replaceAllUsesWith(result_);
    call_->eraseFromParent();
  }
  Expansion(const Expansion&) = delete;
  Expansion& operator=(const Expansion&) = delete;

  Value* argument(unsigned index) const { return call_->getArgOperand(index); }
  bool is_cold() const { return call_->hasFnAttr(llvm::Attribute::Cold); }

  void give(Value* result) {
    if (result_ != nullptr) result_->addIncoming(result, GetInsertBlock());
    CreateBr(after_);
  }
  void give_if(Value* condition, Value* result, std::uint32_t weight = 1) {
    BasicBlock* rest = new_block();
    if (result_ != nullptr) result_->addIncoming(result, GetInsertBlock());
    CreateCondBr(condition, after_, rest, weights(weight, 1));
    SetInsertPoint(rest);
  }

  /// Gives the cached answer for a class id, or what `fill` finds.
  template <typename Subject>
  void give_cached(Value* id, Subject* subject, std::uint64_t (*fill)(ClassCache*, ClassId, Subject*) noexcept) {
    constexpr bool kIsMethod = std::is_same_v<Subject, vm::Method>;
    Value* cache = address({kIsMethod ? Link::Kind::cache_of_method : Link::Kind::cache_of_class, subject});
    Value* place = CreateZExt(CreateAnd(id, (1U << ClassCache::kPlaceBits) - 1), getInt64Ty());
    Value* entry = CreateLoad(getInt64Ty(), CreateInBoundsGEP(getInt64Ty(), cache, place), /*isVolatile=*/true);
    llvm::Type* tag = getIntNTy(ClassCache::kTagBits);
    Value* hits = CreateICmpEQ(CreateTrunc(entry, tag), CreateTrunc(CreateLShr(id, ClassCache::kPlaceBits), tag));
    give_if(hits, from_bits(CreateLShr(entry, ClassCache::kTagBits), call_->getType()), kAlmostAlways);
    give(from_bits(call_native(fill, {cache, id, address(subject)}), call_->getType()));
  }

  static constexpr std::uint32_t kAlmostAlways = 1 << 12;

 private:
  CallInst* call_;
  BasicBlock* after_;
  llvm::PHINode* result_ = nullptr;
};

void lower_is_instance(Expansion&& ir) {
  const auto* wanted = Emitter::constant_at<const vm::Class>(ir.argument(1));
  ir.give_if(ir.CreateIsNull(ir.argument(0)), ir.argument(2));
  Value* id = ir.load_class_id(ir.argument(0));
  const vm::Class& element = wanted->element();
  if (element.is_final() || element.is_primitive()) return ir.give(ir.CreateICmpEQ(id, ir.getInt32(raw(wanted->id))));
  ir.give_cached(id, wanted, runtime::cache_subtype);
}

void lower_select_method(Expansion&& ir) {
  ir.give_cached(ir.argument(0), Emitter::constant_at<vm::Method>(ir.argument(1)), runtime::cache_selection);
}

void lower_can_store(Expansion&& ir) {
  Value* array_id = ir.load_class_id(ir.argument(0));
  ir.give_if(ir.CreateICmpEQ(array_id, ir.argument(2)), ir.getTrue());
  ir.give_if(ir.CreateIsNull(ir.argument(1)), ir.getTrue());
  Value* place = ir.CreateInBoundsGEP(ir.getInt32Ty(), ir.address(runtime::storable_classes.data()),
                                      ir.CreateZExt(array_id, ir.getInt64Ty()));
  Value* storable = ir.CreateLoad(ir.getInt32Ty(), place, /*isVolatile=*/true);
  ir.give_if(ir.CreateICmpEQ(ir.load_class_id(ir.argument(1)), storable), ir.getTrue(), 20);
  ir.give(ir.CreateIsNotNull(ir.call_native(runtime::can_store, {ir.argument(0), ir.argument(1)})));
}

/// As heap::Mutator::allocate.
void lower_allocation(Expansion&& ir) {
  const auto& klass = *Emitter::constant_at<const vm::Class>(ir.argument(2));
  Value* length = ir.argument(0);
  Value* thread = ir.argument(3);
  Value* bytes = ir.CreateAnd(ir.CreateAdd(ir.argument(1), ir.getInt64(heap::kGranuleBytes - 1)), -heap::kGranuleBytes);
  Value* buffer =
      ir.at(thread, offsetof(vm::JavaThread, buffers) + raw(klass.shape.content) * sizeof(heap::AllocationBuffer));
  Value* cursor_place = ir.at(buffer, offsetof(heap::AllocationBuffer, cursor));
  Value* object = ir.CreateLoad(ir.getPtrTy(), cursor_place);
  Value* end = ir.CreatePtrAdd(object, bytes);
  Value* limit = ir.CreateLoad(ir.getPtrTy(), ir.at(buffer, offsetof(heap::AllocationBuffer, limit)));
  BasicBlock* full = ir.expect(ir.CreateICmpULE(end, limit));

  ir.CreateStore(end, cursor_place);
  // The heap then finds the next buffer in the cache when it clears it.
  emit_prefetch(ir, ir.CreatePtrAdd(object, ir.getInt64(heap::kBufferBytes)), Prefetch::for_later);
  Value* granules = ir.CreateLoad(ir.getPtrTy(), ir.at(thread, offsetof(vm::JavaThread, granule_table)));
  Value* granule = ir.CreateUDiv(ir.to_bits(object), ir.getInt64(heap::kGranuleBytes));
  ir.CreateStore(ir.getInt8(raw(heap::Granule::object)), ir.CreatePtrAdd(granules, granule));
  ir.CreateStore(ir.CreateOr(ir.CreateShl(ir.to_bits(length), 32), raw(klass.id)), object);
  ir.give(object);

  ir.SetInsertPoint(full);
  ir.give(make_cold_safepoint(ir.call_native(runtime::allocate, {thread, ir.address(&klass), length}), ir.argument(4)));
}

void lower_poll(Expansion&& ir) {
  Value* flag = ir.at(ir.argument(0), offsetof(vm::JavaThread, poll_requested));
  ir.give_if(ir.CreateIsNull(ir.CreateLoad(ir.getInt32Ty(), flag, /*isVolatile=*/true)), nullptr, 1 << 20);
  make_cold_safepoint(ir.call_native(vm::poll_from_java, {ir.argument(0)}), ir.argument(1));
  ir.give(nullptr);
}

enum class Turn : std::uint8_t { enter, exit };

/// As Monitors::try_enter and exit begin. Gives whether that was all.
Value* try_turn_lock(Emitter& ir, Value* thread, Value* object, Turn turn) {
  Value* granule = ir.CreateUDiv(ir.to_bits(object), ir.getInt64(heap::kGranuleBytes));
  Value* word = ir.CreateGEP(ir.getInt32Ty(), ir.address({Link::Kind::lock_words}), granule);
  Value* free = ir.getInt32(0);
  if (vm::the_vm.is_distributed) {
    free = ir.CreateSelect(is_in_own_slice(ir, object), free, ir.getInt32(monitors::lock_word::kMoved));
  }
  Value* owned = ir.CreateOr(ir.CreateLoad(ir.getInt32Ty(), ir.at(thread, offsetof(vm::JavaThread, lock_owner))), free);
  constexpr auto kSequential = llvm::AtomicOrdering::SequentiallyConsistent;
  const bool enters = turn == Turn::enter;
  Value* has_turned = ir.CreateExtractValue(
      ir.CreateAtomicCmpXchg(word, enters ? free : owned, enters ? owned : free, {}, kSequential, kSequential), 1);
  if (vm::moves_threads() || vm::has_continuations()) {
    Value* count = ir.at(thread, offsetof(vm::JavaThread, monitors_held));
    Value* before = ir.CreateLoad(ir.getInt32Ty(), count);
    Value* change = ir.CreateZExt(has_turned, ir.getInt32Ty());
    ir.CreateStore(enters ? ir.CreateAdd(before, change) : ir.CreateSub(before, change), count);
  }
  return has_turned;
}

void lower_lock(Expansion&& ir) {
  ir.give_if(try_turn_lock(ir, ir.argument(0), ir.argument(1), Turn::enter), nullptr, Expansion::kAlmostAlways);
  make_cold_safepoint(ir.call_native(vm::enter_monitor_from_java, {ir.argument(0), ir.argument(1)}), ir.argument(2));
  ir.give(nullptr);
}

void lower_unlock(Expansion&& ir) {
  if (!ir.is_cold()) {
    ir.give_if(try_turn_lock(ir, ir.argument(0), ir.argument(1), Turn::exit), ir.getTrue(), Expansion::kAlmostAlways);
  }
  ir.give(ir.CreateIsNotNull(ir.call_native(runtime::try_unlock, {ir.argument(0), ir.argument(1)})));
}

void bind(llvm::Module& module, const char* name, const void* native) {
  if (llvm::Function* placeholder = module.getFunction(name)) {
    placeholder->replaceAllUsesWith(Emitter(module).address(native));
  }
}

}  // namespace

// The slices are equally large.
Value* is_in_own_slice(Emitter& ir, Value* place) {
  Value* begin = ir.to_bits(ir.address({Link::Kind::own_slice}));
  const std::size_t size = vm::the_vm.monitors->side_tables().own_slice.size();
  return ir.CreateICmpULT(ir.CreateSub(ir.to_bits(place), begin), ir.getInt64(size));
}

void order_publication(llvm::Function& function) {
  if (calls_of(function, kAllocate).empty()) return;
  for (llvm::Instruction& instruction : llvm::instructions(function)) {
    auto* store = llvm::dyn_cast<llvm::StoreInst>(&instruction);
    if (store == nullptr || !store->isUnordered()) continue;
    const Value* value = store->getValueOperand();
    Value* holder = llvm::getUnderlyingObject(store->getPointerOperand());
    if (!value->getType()->isPointerTy() || llvm::isa<llvm::Constant>(value) || llvm::isa<llvm::AllocaInst>(holder) ||
        as_call_of(holder, kRebuild) != nullptr) {
      continue;
    }
    // x86 keeps stores in order, so only the compiler needs to be told.
    Emitter(store).CreateFence(llvm::AtomicOrdering::Release, llvm::SyncScope::SingleThread);
  }
}

void lower_placeholders(llvm::Function& function) {
  insert_card_marks(function);
  for (CallInst* call : calls_of(function, kRebuild))
    call->setArgOperand(0, Emitter(call).address(Emitter::constant_at<vm::Class>(call->getArgOperand(0))));
  for (CallInst* call : calls_of(function, kPoll)) lower_poll(Expansion(call));
  for (CallInst* call : calls_of(function, kLock)) lower_lock(Expansion(call));
  for (CallInst* call : calls_of(function, kUnlock)) lower_unlock(Expansion(call));
  for (CallInst* call : calls_of(function, kIsInstance)) lower_is_instance(Expansion(call));
  for (CallInst* call : calls_of(function, kSelectMethod)) lower_select_method(Expansion(call));
  for (CallInst* call : calls_of(function, kCanStore)) lower_can_store(Expansion(call));
  const std::vector<CallInst*> allocations = calls_of(function, kAllocate);
  for (CallInst* call : allocations) lower_allocation(Expansion(call));
  if (!allocations.empty()) {
    // A header is constant only once it has been written, and that now happens here.
    for (llvm::Instruction& instruction : llvm::instructions(function)) {
      instruction.setMetadata(llvm::LLVMContext::MD_invariant_load, nullptr);
    }
  }
  bind(*function.getParent(), kColdExit, reinterpret_cast<const void*>(runtime::cold_exit));
  bind(*function.getParent(), kRebuild, reinterpret_cast<const void*>(runtime::rebuild));
  bind(*function.getParent(), kRelock, reinterpret_cast<const void*>(runtime::relock));
}

}  // namespace cojvm::jit
