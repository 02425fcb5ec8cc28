#include "gpu/kernel/entry_function.hpp"

#include <llvm/IR/IntrinsicsNVPTX.h>

#include "gpu/kernel/device_passes.hpp"
#include "gpu/kernel/outline.hpp"
#include "gpu/kernel/updates.hpp"

namespace cojvm::gpu {
namespace {

using llvm::BasicBlock;
using llvm::Value;

constexpr unsigned kSharedAlignment = 16;

/// Most threads make one pass, and unrolling would cost each a division.
void forbid_unrolling(llvm::BranchInst& latch) {
  llvm::LLVMContext& context = latch.getContext();
  llvm::MDNode* loop = llvm::MDNode::getDistinct(
      context, {nullptr, llvm::MDNode::get(context, llvm::MDString::get(context, "llvm.loop.unroll.disable"))});
  loop->replaceOperandWith(0, loop);
  latch.setMetadata(llvm::LLVMContext::MD_loop, loop);
}

}  // namespace

EntryFunction::EntryFunction(llvm::Function& iteration_function, const KernelCode& kernel_code, Target target)
    : ir(*iteration_function.getParent()), code(kernel_code), iteration(iteration_function), target_(target) {
  iteration.setLinkage(llvm::Function::InternalLinkage);
  iteration.addFnAttr(llvm::Attribute::AlwaysInline);
  begin_function();
  done_ = ir.new_block("done");

  arguments_ = ir.new_variable(llvm::ArrayType::get(ir.getInt64Ty(), code.argument_count + 1));
  for (unsigned i = 0; i < code.argument_count; ++i)
    ir.CreateStore(parameters_[kEntryParameters + i], slot(arguments_, i));
  ir.CreateStore(parameters_[kHeapOffset], slot(arguments_, code.argument_count));
  accumulators_ = ir.new_variable(llvm::ArrayType::get(ir.getInt64Ty(), kAccumulatorSlots));
  ir.CreateStore(ir.CreateAddrSpaceCast(pointer(kBins), ir.getPtrTy()), accumulator(kBinsSlot));
  ir.CreateStore(ir.CreateAddrSpaceCast(pointer(kAdditions), ir.getPtrTy()), accumulator(kAdditionsSlot));
  settle_bin_updates(iteration, target != Target::cores);
  for (std::size_t i = 0; i < code.reductions.size(); ++i) {
    ir.CreateStore(ir.constant(code.reductions[i].identity(), code.reductions[i].type), accumulator(i));
  }
}

void EntryFunction::begin_function() {
  const unsigned count = kEntryParameters + code.argument_count;
  std::vector<llvm::Type*> types(target_ == Target::simulator ? 2 : 1, ir.getPtrTy());
  if (target_ == Target::gpu) types.assign(count, ir.getInt64Ty());
  llvm::Function* entry = llvm::Function::Create(llvm::FunctionType::get(ir.getVoidTy(), types, false),
                                                 llvm::Function::ExternalLinkage, kEntryName, ir.module());
  entry->setDoesNotThrow();
  if (target_ == Target::gpu) entry->setCallingConv(llvm::CallingConv::PTX_Kernel);
  if (target_ == Target::gpu) entry->setConvergent();
  ir.SetInsertPoint(BasicBlock::Create(ir.getContext(), "entry", entry));
  for (unsigned i = 0; i < count; ++i) {
    parameters_.push_back(target_ == Target::gpu ? static_cast<Value*>(entry->getArg(i))
                                                 : ir.CreateLoad(ir.getInt64Ty(), slot(entry->getArg(0), i)));
  }
}

Value* EntryFunction::strand_byte(std::size_t offset) {
  return ir.CreateAnd(ir.CreateTrunc(ir.CreateLShr(parameters_[kStrands], offset * 8), ir.getInt32Ty()), 0xff);
}

Value* EntryFunction::pointer(EntryParameter parameter) {
  return ir.CreateIntToPtr(parameters_[parameter], ir.getPtrTy(target_ == Target::gpu ? kGlobalSpace : 0));
}

Value* EntryFunction::partial(std::size_t reduction, Value* index) {
  return ir.CreateInBoundsGEP(ir.stack_type(code.reductions[reduction].type),
                              ir.at(pointer(kResults), partials_offset(reduction)),
                              ir.CreateZExt(index, ir.getInt64Ty()));
}

std::vector<Value*> EntryFunction::iteration_arguments(const Indices& indices) {
  const auto wide = [&](unsigned dimension) { return ir.CreateZExt(indices[dimension], ir.getInt64Ty()); };
  return {arguments_, accumulators_, ir.CreateAdd(parameters_[kFirstIteration], wide(0)), wide(1), wide(2)};
}

void EntryFunction::run_iteration(const Indices& indices) {
  const auto wide = [&](Value* value) { return ir.CreateZExt(value, ir.getInt64Ty()); };
  if (code.has_choice() || code.traits.sums_reals_in_place) {
    Value* position = ir.CreateAdd(parameters_[kFirstIteration], wide(indices[0]));
    for (unsigned d = 1; d < code.dimensions; ++d)
      position = ir.CreateAdd(ir.CreateMul(position, parameters_[kExtents + d]), wide(indices[d]));
    ir.CreateStore(position, accumulator(kPositionSlot));
  }
  Value* result = ir.CreateCall(&iteration, iteration_arguments(indices));
  BasicBlock* failed = ir.expect(ir.CreateIsNull(ir.CreateExtractValue(result, 0)));
  const llvm::IRBuilderBase::InsertPointGuard restore(ir);
  ir.SetInsertPoint(failed);
  Value* number = indices[0];
  for (unsigned d = 1; d < code.dimensions; ++d) number = ir.CreateAdd(ir.CreateMul(number, extent(d)), indices[d]);
  for (unsigned i = 0; i < kFailureWords; ++i) {
    Value* word = ir.CreateOr(ir.CreateShl(wide(number), 32), wide(ir.CreateExtractValue(result, i)));
    ir.CreateAtomicRMW(llvm::AtomicRMWInst::UMin, slot(pointer(kFailures), i), word, {},
                       llvm::AtomicOrdering::Monotonic);
  }
  if (target_ != Target::cores) ir.CreateStore(ir.getInt8(1), pointer(kResults));
  ir.CreateBr(done_);
}

void EntryFunction::end_iterations() {
  ir.CreateBr(done_);
  ir.SetInsertPoint(done_);
}

void EntryFunction::loop(Value* first, Value* end, Value* step, llvm::function_ref<void(Value* index)> body) {
  BasicBlock* before = ir.GetInsertBlock();
  BasicBlock* start = ir.new_block("loop");
  BasicBlock* after = ir.new_block();
  ir.CreateCondBr(ir.CreateICmpULT(first, end), start, after);
  ir.SetInsertPoint(start);
  llvm::PHINode* index = ir.CreatePHI(ir.getInt32Ty(), 2);
  index->addIncoming(first, before);
  body(index);
  Value* next = ir.CreateNUWAdd(index, step);
  index->addIncoming(next, ir.GetInsertBlock());
  llvm::BranchInst* latch = ir.CreateCondBr(ir.CreateICmpULT(next, end), start, after);
  if (target_ != Target::cores) forbid_unrolling(*latch);
  ir.SetInsertPoint(after);
}

void EntryFunction::only_if(Value* condition, llvm::function_ref<void()> body) {
  BasicBlock* then = ir.new_block();
  BasicBlock* after = ir.new_block();
  ir.CreateCondBr(condition, then, after);
  ir.SetInsertPoint(then);
  body();
  ir.CreateBr(after);
  ir.SetInsertPoint(after);
}

Value* EntryFunction::position(Position which, unsigned axis) {
  if (target_ == Target::simulator) {
    const std::size_t offset = raw(which) * sizeof(SimulatedThread::thread) + axis * sizeof(unsigned);
    return ir.CreateLoad(ir.getInt32Ty(), ir.at(ir.function().getArg(1), offset));
  }
  constexpr std::array kRegisters{"tid", "ntid", "ctaid", "nctaid"};
  const std::string name = fmt::format("llvm.nvvm.read.ptx.sreg.{}.{}", kRegisters[raw(which)], "xyz"[axis]);
  return ir.CreateIntrinsic(llvm::Function::lookupIntrinsicID(name), {}, {});
}

Value* EntryFunction::thread_in_block() {
  Value* number = position(Position::thread, 2);
  for (const unsigned axis : {1, 0})
    number = ir.CreateAdd(ir.CreateMul(number, position(Position::threads, axis)), position(Position::thread, axis));
  return number;
}

Value* EntryFunction::block_size() {
  return ir.getInt32(code.is_block_kernel() ? volume_of(code.block) : kThreadsPerBlock);
}

void EntryFunction::open_bins() {
  constexpr std::size_t kMostSharedBinBytes = std::size_t{24} << 10;  // The rest is for reductions.
  const std::size_t words = bytes_of_all(code.bins) / sizeof(std::uint64_t);
  if (words == 0 || bytes_of_all(code.bins) > kMostSharedBinBytes) return;
  shared_bins_ = shared_array(ir.getInt64Ty(), words);
  ir.CreateStore(ir.CreateAddrSpaceCast(shared_bins_, ir.getPtrTy()), accumulator(kBinsSlot));
  loop(thread_in_block(), ir.getInt32(words), block_size(),
       [&](Value* word) { ir.CreateStore(ir.getInt64(0), ir.CreateGEP(ir.getInt64Ty(), shared_bins_, word)); });
  barrier();
}

void EntryFunction::close_bins() {
  if (shared_bins_ == nullptr) return;
  barrier();
  for (const Bins& bins : code.bins) {
    llvm::Type* type = ir.getIntNTy(8 * bins.word_bytes());
    loop(thread_in_block(), ir.getInt32(bins.words()), block_size(), [&](Value* word) {
      Value* value = ir.CreateLoad(type, ir.CreateGEP(type, ir.at(shared_bins_, bins.offset), word));
      only_if(ir.CreateIsNotNull(value), [&] {
        ir.CreateAtomicRMW(merging_operation(bins), ir.CreateGEP(type, ir.at(pointer(kBins), bins.offset), word), value,
                           {}, llvm::AtomicOrdering::Monotonic);
      });
    });
  }
}

void EntryFunction::barrier() {
  if (target_ == Target::gpu) {
    // Only the second form lets the threads of a warp come to it apart, as they may after one has failed a check.
    if (!code.is_block_kernel()) ir.CreateIntrinsic(llvm::Intrinsic::nvvm_barrier0, {}, {});
    if (code.is_block_kernel()) ir.CreateIntrinsic(llvm::Intrinsic::nvvm_barrier_sync, {}, {ir.getInt32(0)});
    return;
  }
  Value* self = ir.function().getArg(1);
  Value* callee = ir.CreateLoad(ir.getPtrTy(), ir.at(self, offsetof(SimulatedThread, barrier)));
  ir.CreateCall(llvm::FunctionType::get(ir.getVoidTy(), {ir.getPtrTy()}, false), callee, {self})->setDoesNotThrow();
}

Value* EntryFunction::shared_array(llvm::Type* element, std::size_t count) {
  auto* type = llvm::ArrayType::get(element, count);
  const std::size_t offset = shared_bytes_;
  shared_bytes_ += llvm::alignTo(ir.module().getDataLayout().getTypeAllocSize(type), kSharedAlignment);
  COJVM_CHECK(shared_bytes_ <= kSharedBytes, "{} takes {} bytes of shared memory", code.name, shared_bytes_);
  if (target_ == Target::simulator) {
    Value* self = ir.function().getArg(1);
    return ir.at(ir.CreateLoad(ir.getPtrTy(), ir.at(self, offsetof(SimulatedThread, shared))), offset);
  }
  auto* array = new llvm::GlobalVariable(ir.module(), type, false, llvm::GlobalValue::InternalLinkage,
                                         llvm::UndefValue::get(type), fmt::format("shared{}", offset), nullptr,
                                         llvm::GlobalValue::NotThreadLocal, kSharedSpace);
  array->setAlignment(llvm::Align(kSharedAlignment));
  return array;
}

}  // namespace cojvm::gpu
