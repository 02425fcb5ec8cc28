#include "gpu/kernel/entry_points.hpp"

#include <llvm/IR/IntrinsicsNVPTX.h>

#include <mutex>

#include "gpu/kernel/device_passes.hpp"
#include "gpu/kernel/load_grouping.hpp"
#include "gpu/kernel/outline.hpp"
#include "jit/code_memory.hpp"
#include "jit/engine.hpp"
#include "jit/frontend/emitter.hpp"
#include "jit/passes/races.hpp"
#include "vm/runtime/vm.hpp"

namespace cojvm::gpu {
namespace {

using jit::Emitter;
using llvm::BasicBlock;
using llvm::Value;
namespace intrinsic = llvm::Intrinsic;

/// Removes the other form of the iteration.
llvm::Function& choose_iteration(llvm::Module& module, Proofs proofs) {
  module.getFunction(proofs.provable_checks ? kIterationName : kProvenIterationName)->eraseFromParent();
  return *module.getFunction(proofs.provable_checks ? kProvenIterationName : kIterationName);
}

Value* combine(Emitter& ir, const Reduction& reduction, Value* a, Value* b) {
  const bool is_real = a->getType()->isFloatingPointTy();
  if (reduction.op == Reduction::Op::sum) return is_real ? ir.CreateFAdd(a, b) : ir.CreateAdd(a, b);
  if (reduction.op == Reduction::Op::product) return is_real ? ir.CreateFMul(a, b) : ir.CreateMul(a, b);
  if (reduction.op == Reduction::Op::least)
    return ir.CreateBinaryIntrinsic(is_real ? intrinsic::minimum : intrinsic::smin, a, b);
  return ir.CreateBinaryIntrinsic(is_real ? intrinsic::maximum : intrinsic::smax, a, b);
}

class EntryBuilder {
 public:
  EntryBuilder(llvm::Function& iteration, const KernelCode& code, bool is_gpu)
      : ir_(*iteration.getParent()), code_(code), is_gpu_(is_gpu), iteration_(iteration) {
    iteration_.setLinkage(llvm::Function::InternalLinkage);
    iteration_.addFnAttr(llvm::Attribute::AlwaysInline);
  }

  llvm::Function& build() {
    begin_function();
    done_ = ir_.new_block("done");
    emit_loop(0);
    ir_.CreateBr(done_);
    ir_.SetInsertPoint(done_);
    for (std::size_t i = 0; i < code_.reductions.size(); ++i) give_accumulator(i);
    ir_.CreateRetVoid();
    return ir_.function();
  }

 private:
  Value* slot(Value* array, std::size_t index) { return ir_.at(array, index * sizeof(vm::Value)); }

  void begin_function() {
    const unsigned count = kEntryParameters + code_.argument_count;
    const std::vector<llvm::Type*> types(is_gpu_ ? count : 1,
                                         is_gpu_ ? ir_.getInt64Ty() : static_cast<llvm::Type*>(ir_.getPtrTy()));
    llvm::Function* entry = llvm::Function::Create(llvm::FunctionType::get(ir_.getVoidTy(), types, false),
                                                   llvm::Function::ExternalLinkage, kGpuEntryName, ir_.module());
    entry->setDoesNotThrow();
    if (is_gpu_) entry->setCallingConv(llvm::CallingConv::PTX_Kernel);
    ir_.SetInsertPoint(BasicBlock::Create(ir_.getContext(), "entry", entry));
    for (unsigned i = 0; i < count; ++i) {
      parameters_.push_back(is_gpu_ ? static_cast<Value*>(entry->getArg(i))
                                    : ir_.CreateLoad(ir_.getInt64Ty(), slot(entry->getArg(0), i)));
    }
    results_ = ir_.CreateIntToPtr(parameters_[kResults], ir_.getPtrTy(is_gpu_ ? kGlobalSpace : 0));

    arguments_ = ir_.new_variable(llvm::ArrayType::get(ir_.getInt64Ty(), code_.argument_count + 1));
    for (unsigned i = 0; i < code_.argument_count; ++i)
      ir_.CreateStore(parameters_[kEntryParameters + i], slot(arguments_, i));
    ir_.CreateStore(parameters_[kHeapOffset], slot(arguments_, code_.argument_count));
    accumulators_ = ir_.new_variable(llvm::ArrayType::get(ir_.getInt64Ty(), kMaxReductions));
    for (std::size_t i = 0; i < code_.reductions.size(); ++i) {
      ir_.CreateStore(ir_.constant(code_.reductions[i].identity(), code_.reductions[i].type), slot(accumulators_, i));
    }
    indices_.fill(ir_.getInt32(0));
  }

  /// `name` is tid, ntid, ctaid or nctaid.
  Value* position(std::string_view name, unsigned axis) {
    const std::string full_name = fmt::format("llvm.nvvm.read.ptx.sreg.{}.{}", name, "xyz"[axis]);
    return ir_.CreateIntrinsic(llvm::Function::lookupIntrinsicID(full_name), {}, {});
  }

  Value* flat_position(std::string_view name, std::string_view size_name) {
    Value* flat = position(name, 2);
    for (const unsigned axis : {1, 0})
      flat = ir_.CreateAdd(ir_.CreateMul(flat, position(size_name, axis)), position(name, axis));
    return flat;
  }

  Value* extent(unsigned dimension) { return ir_.CreateTrunc(parameters_[kExtents + dimension], ir_.getInt32Ty()); }

  /// Each thread takes its iterations in ascending order, so it may stop at its first failure.
  void emit_loop(unsigned dimension) {
    if (dimension == code_.dimensions) return emit_iteration();
    const unsigned axis = code_.dimensions - 1 - dimension;
    Value* first = ir_.getInt32(0);
    Value* stride = ir_.getInt32(1);
    if (is_gpu_) {
      first = ir_.CreateAdd(ir_.CreateMul(position("ctaid", axis), position("ntid", axis)), position("tid", axis));
      stride = ir_.CreateMul(position("nctaid", axis), position("ntid", axis));
    }
    BasicBlock* before = ir_.GetInsertBlock();
    BasicBlock* body = ir_.new_block("loop");
    BasicBlock* after = ir_.new_block();
    ir_.CreateCondBr(ir_.CreateICmpULT(first, extent(dimension)), body, after);
    ir_.SetInsertPoint(body);
    llvm::PHINode* index = ir_.CreatePHI(ir_.getInt32Ty(), 2);
    index->addIncoming(first, before);
    indices_[dimension] = index;
    emit_loop(dimension + 1);
    Value* next = ir_.CreateNUWAdd(index, stride);
    index->addIncoming(next, ir_.GetInsertBlock());
    llvm::BranchInst* latch = ir_.CreateCondBr(ir_.CreateICmpULT(next, extent(dimension)), body, after);
    if (is_gpu_) forbid_unrolling(*latch);
    ir_.SetInsertPoint(after);
  }

  /// Most threads run one iteration, and unrolling would cost each a division.
  void forbid_unrolling(llvm::BranchInst& latch) {
    llvm::LLVMContext& context = ir_.getContext();
    llvm::MDNode* loop = llvm::MDNode::getDistinct(
        context, {nullptr, llvm::MDNode::get(context, llvm::MDString::get(context, "llvm.loop.unroll.disable"))});
    loop->replaceOperandWith(0, loop);
    latch.setMetadata(llvm::LLVMContext::MD_loop, loop);
  }

  void emit_iteration() {
    const auto wide = [&](Value* value) { return ir_.CreateZExt(value, ir_.getInt64Ty()); };
    Value* result = ir_.CreateCall(
        &iteration_, {arguments_, accumulators_, ir_.CreateAdd(parameters_[kFirstIteration], wide(indices_[0])),
                      wide(indices_[1]), wide(indices_[2])});
    BasicBlock* failed = ir_.expect(ir_.CreateIsNull(ir_.CreateExtractValue(result, 0)));
    const llvm::IRBuilderBase::InsertPointGuard restore(ir_);
    ir_.SetInsertPoint(failed);
    Value* number = indices_[0];
    for (unsigned d = 1; d < code_.dimensions; ++d)
      number = ir_.CreateAdd(ir_.CreateMul(number, extent(d)), indices_[d]);
    for (unsigned i = 0; i < kFailureWords; ++i) {
      Value* word = ir_.CreateOr(ir_.CreateShl(wide(number), 32), wide(ir_.CreateExtractValue(result, i)));
      ir_.CreateAtomicRMW(llvm::AtomicRMWInst::UMin, slot(results_, i), word, {}, llvm::AtomicOrdering::Monotonic);
    }
    ir_.CreateBr(done_);
  }

  void only_if(Value* condition, llvm::function_ref<void()> body) {
    BasicBlock* then = ir_.new_block();
    BasicBlock* after = ir_.new_block();
    ir_.CreateCondBr(condition, then, after);
    ir_.SetInsertPoint(then);
    body();
    ir_.CreateBr(after);
    ir_.SetInsertPoint(after);
  }

  /// On a GPU, the block's threads first combine theirs in a tree.
  void give_accumulator(std::size_t number) {
    const Reduction& reduction = code_.reductions[number];
    llvm::Type* type = ir_.stack_type(reduction.type);
    Value* own = ir_.CreateLoad(type, slot(accumulators_, number));
    if (!is_gpu_) {
      ir_.CreateStore(ir_.to_bits(own), slot(results_, kFailureWords + number));
      return;
    }
    auto* array_type = llvm::ArrayType::get(type, kThreadsPerBlock);
    auto* shared = new llvm::GlobalVariable(ir_.module(), array_type, false, llvm::GlobalValue::InternalLinkage,
                                            llvm::UndefValue::get(array_type), fmt::format("partial{}", number),
                                            nullptr, llvm::GlobalValue::NotThreadLocal, kSharedSpace);
    Value* thread = flat_position("tid", "ntid");
    Value* place = ir_.CreateInBoundsGEP(type, shared, thread);
    ir_.CreateStore(own, place);
    for (unsigned half = kThreadsPerBlock / 2; half > 0; half /= 2) {
      ir_.CreateIntrinsic(intrinsic::nvvm_barrier0, {}, {});
      only_if(ir_.CreateICmpULT(thread, ir_.getInt32(half)), [&] {
        Value* other = ir_.CreateLoad(type, ir_.CreateConstInBoundsGEP1_32(type, place, half));
        ir_.CreateStore(combine(ir_, reduction, ir_.CreateLoad(type, place), other), place);
      });
    }
    only_if(ir_.CreateIsNull(thread), [&] {
      Value* row = ir_.CreateMul(flat_position("ctaid", "nctaid"), ir_.getInt32(code_.reductions.size()));
      Value* target = ir_.CreateGEP(ir_.getInt64Ty(), slot(results_, kFailureWords + number), row);
      ir_.CreateStore(ir_.to_bits(ir_.CreateLoad(type, place)), target);
    });
  }

  Emitter ir_;
  const KernelCode& code_;
  const bool is_gpu_;
  llvm::Function& iteration_;
  std::vector<Value*> parameters_;
  std::array<Value*, kParallelDimensions> indices_{};
  Value* results_ = nullptr;
  Value* arguments_ = nullptr;
  Value* accumulators_ = nullptr;
  BasicBlock* done_ = nullptr;
};

}  // namespace

void print_kernel(std::string_view name, std::string_view text) {
  if (vm::the_vm.options->print_kernels) fmt::print(stderr, "// Kernel for {}\n{}\n", name, text);
}

KernelEntry compile_for_cpu(const KernelCode& code, Proofs proofs, bool uses_offset) {
  static std::mutex mutex;
  static auto& engine = *new jit::CpuEngine;
  const jit::OwnedModule module(code.bitcode);
  llvm::Function& iteration = choose_iteration(*module, proofs);
  if (uses_offset) convert_loaded_references(iteration, code.argument_count, proofs.references);
  llvm::Function& entry = EntryBuilder(iteration, code, false).build();
  module.verify();
  const std::lock_guard lock(mutex);
  // Other threads may write what a kernel reads.
  jit::allow_races(iteration);
  jit::allow_races(entry);
  jit::run_passes(*module, "default<O2>", &engine.machine());
  jit::allow_races(entry);
  print_kernel(code.name, vm::the_vm.options->print_kernels ? module.text() : "");
  return {engine.generate(entry).load(code.name).data(), jit::release_code};
}

std::string compile_for_gpu(const KernelCode& code, Proofs proofs, unsigned capability, std::string_view libdevice) {
  const jit::OwnedModule module(code.bitcode);
  jit::retarget_to_ptx(*module);
  llvm::Function& iteration = choose_iteration(*module, proofs);
  convert_loaded_references(iteration, code.argument_count, proofs.references);
  use_global_memory(iteration);
  llvm::Function& entry = EntryBuilder(iteration, code, true).build();
  entry.addFnAttr(llvm::Attribute::Convergent);
  // Without this note the driver may give a thread so many registers that a block does not fit.
  llvm::LLVMContext& context = *module.context;
  module->getOrInsertNamedMetadata("nvvm.annotations")
      ->addOperand(
          llvm::MDNode::get(context, {llvm::ValueAsMetadata::get(&entry), llvm::MDString::get(context, "maxntidx"),
                                      llvm::ValueAsMetadata::get(Emitter(*module).getInt32(kThreadsPerBlock))}));
  expand_real_extremes(iteration);
  expand_real_extremes(entry);
  if (has_loads_in_loops(iteration)) group_loads(entry);
  link_math(*module, libdevice);
  module.verify();
  std::string ptx = jit::compile_to_ptx(*module, capability);
  print_kernel(code.name, ptx);
  return ptx;
}

std::vector<std::uint64_t> entry_parameters(const Job& job, std::uint64_t first, std::uint64_t count,
                                            std::uint64_t results) {
  std::vector<std::uint64_t> parameters{job.first + first, count, job.extents[1], job.extents[2], results, 0};
  parameters.insert(parameters.end(), job.arguments.begin(), job.arguments.end());
  return parameters;
}

void collect_results(const KernelCode& code, std::span<const std::uint64_t> results, Outcome& outcome) {
  if (results[0] != kNoFailure && outcome.failure_site == 0) {
    outcome.failure_site = static_cast<std::uint32_t>(results[0]);
    outcome.failure_operands = {static_cast<std::int32_t>(results[1]), static_cast<std::int32_t>(results[2])};
  }
  const std::size_t count = code.reductions.size();
  for (std::size_t i = 0; count != 0 && kFailureWords + i < results.size(); ++i) {
    vm::Value& total = outcome.accumulators[i % count];
    total = code.reductions[i % count].combine(total, {results[kFailureWords + i]});
  }
}

}  // namespace cojvm::gpu
