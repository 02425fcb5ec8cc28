// The entry point of a block kernel's thread.
//
// A thread that fails a check notes that and ends. Barriers wait only for the threads that have not ended.

#include <llvm/IR/InstIterator.h>
#include <llvm/IR/MDBuilder.h>
#include <llvm/Transforms/Utils/Cloning.h>

#include "gpu/kernel/entry_function.hpp"
#include "gpu/kernel/outline.hpp"

namespace cojvm::gpu {
namespace {

using llvm::Value;
using Position = EntryFunction::Position;

/// Puts constants in the place of the shared arrays' lengths and classes. False if some must be read after all.
bool fold_headers(llvm::Function& iteration, std::span<const SharedArray> arrays) {
  bool has_folded_all = true;
  for (llvm::Instruction& instruction : llvm::make_early_inc_range(llvm::instructions(iteration))) {
    auto* load = llvm::dyn_cast<llvm::LoadInst>(&instruction);
    if (load == nullptr || !load->hasMetadata(llvm::LLVMContext::MD_invariant_load) ||
        memory_of(load->getPointerOperand()) == Memory::heap) {
      continue;
    }
    llvm::APInt offset(64, 0);
    const Value* base =
        load->getPointerOperand()->stripAndAccumulateConstantOffsets(load->getDataLayout(), offset, true);
    const std::uint64_t header = offset.getZExtValue() / heap::kHeaderBytes * heap::kHeaderBytes;
    const auto array = std::ranges::find(arrays, header, &SharedArray::offset);
    if (base != iteration.getArg(kAccumulatorsParameter) || array == arrays.end()) {
      load->setMetadata(llvm::LLVMContext::MD_invariant_load, nullptr);  // It must stay behind the header's store.
      has_folded_all = false;
      continue;
    }
    load->replaceAllUsesWith(
        llvm::ConstantInt::get(load->getType(), offset == header ? raw(array->klass) : array->length));
    load->eraseFromParent();
  }
  return has_folded_all;
}

void make_shared_arrays(EntryFunction& entry) {
  jit::Emitter& ir = entry.ir;
  const std::vector<SharedArray>& arrays = entry.code.shared_arrays;
  const bool needs_headers = !fold_headers(entry.iteration, arrays);
  Value* memory = entry.shared_array(ir.getInt8Ty(), arrays.back().offset + heap::kHeaderBytes + arrays.back().bytes);
  entry.share(ir.CreateAddrSpaceCast(memory, ir.getPtrTy()));
  Value* thread = entry.thread_in_block();
  for (const SharedArray& array : arrays) {
    Value* elements = ir.at(memory, array.offset + heap::kHeaderBytes);
    entry.loop(thread, ir.getInt32(array.bytes / sizeof(std::int32_t)), entry.block_size(),
               [&](Value* word) { ir.CreateStore(ir.getInt32(0), ir.CreateGEP(ir.getInt32Ty(), elements, word)); });
    if (!needs_headers) continue;
    ir.CreateStore(ir.getInt32(raw(array.klass)), ir.at(memory, array.offset + offsetof(vm::Object, class_id)));
    ir.CreateStore(ir.getInt32(array.length), ir.at(memory, array.offset + offsetof(vm::Object, length)));
  }
}

/// The thread's number in the grid, which orders the failures.
Value* number_in_grid(EntryFunction& entry) {
  jit::Emitter& ir = entry.ir;
  Value* block = entry.position(Position::block, 2);
  for (const unsigned axis : {1, 0})
    block = ir.CreateAdd(ir.CreateMul(block, entry.position(Position::blocks, axis)),
                         entry.position(Position::block, axis));
  return ir.CreateAdd(ir.CreateMul(block, entry.block_size()), entry.thread_in_block());
}

void supply_positions(EntryFunction& entry, llvm::Function& function) {
  for (llvm::CallInst* call : jit::calls_of(function, kPositionName)) {
    const auto number = [&](unsigned i) {
      return llvm::cast<llvm::ConstantInt>(call->getArgOperand(i))->getZExtValue();
    };
    const bool is_thread = number(0) == 0;
    entry.ir.SetInsertPoint(call);
    auto* value =
        llvm::cast<llvm::Instruction>(entry.position(is_thread ? Position::thread : Position::block, number(1)));
    // With this, most range checks on shared arrays fold away.
    const std::uint32_t end = is_thread ? entry.code.block[number(1)] : INT32_MAX;
    value->setMetadata(llvm::LLVMContext::MD_range,
                       llvm::MDBuilder(function.getContext()).createRange(llvm::APInt(32, 0), llvm::APInt(32, end)));
    call->replaceAllUsesWith(value);
    call->eraseFromParent();
  }
}

}  // namespace

void emit_block_thread(EntryFunction& entry) {
  jit::Emitter& ir = entry.ir;
  llvm::Function& function = ir.function();
  const bool has_shared_arrays = !entry.code.shared_arrays.empty();
  const bool is_simulated = entry.target() == Target::simulator;
  if (is_simulated)
    ir.CreateStore(ir.getInt8(1), ir.at(function.getArg(1), offsetof(SimulatedThread, may_leave_early)));
  if (has_shared_arrays) make_shared_arrays(entry);
  // The simulator tells from a block's first thread whether there are barriers, and that one may fail before any.
  if (has_shared_arrays || (is_simulated && !jit::calls_of(entry.iteration, kBarrierName).empty())) entry.barrier();

  EntryFunction::Indices indices = entry.zeros();
  indices[0] = number_in_grid(entry);
  entry.run_iteration(indices);
  entry.end_iterations();
  ir.CreateRetVoid();

  llvm::InlineFunctionInfo unused;
  llvm::InlineFunction(*llvm::cast<llvm::CallInst>(entry.iteration.user_back()), unused);
  entry.iteration.eraseFromParent();
  supply_positions(entry, function);
  for (llvm::CallInst* call : jit::calls_of(function, kBarrierName)) {
    ir.SetInsertPoint(call);
    entry.barrier();
    call->eraseFromParent();
  }
}

}  // namespace cojvm::gpu
