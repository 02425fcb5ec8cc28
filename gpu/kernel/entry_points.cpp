#include "gpu/kernel/entry_points.hpp"

#include <llvm/Analysis/LoopInfo.h>
#include <llvm/IR/Dominators.h>
#include <llvm/Transforms/Utils/LoopUtils.h>

#include <bit>
#include <mutex>

#include "gpu/kernel/device_passes.hpp"
#include "gpu/kernel/entry_function.hpp"
#include "gpu/kernel/load_grouping.hpp"
#include "gpu/kernel/loop_versions.hpp"
#include "gpu/kernel/outline.hpp"
#include "gpu/kernel/real_additions.hpp"
#include "gpu/kernel/tile_plan.hpp"
#include "jit/code_memory.hpp"
#include "jit/engine.hpp"
#include "jit/passes/prefetch.hpp"
#include "jit/passes/races.hpp"
#include "vm/runtime/vm.hpp"

namespace cojvm::gpu {
namespace {

/// Removes the other form of the iteration.
llvm::Function& choose_iteration(llvm::Module& module, Proofs proofs) {
  module.getFunction(proofs.provable_checks ? kIterationName : kProvenIterationName)->eraseFromParent();
  llvm::Function& iteration = *module.getFunction(proofs.provable_checks ? kProvenIterationName : kIterationName);
  for (llvm::CallInst* question : jit::calls_of(iteration, kRowsAreLongName)) {
    question->replaceAllUsesWith(llvm::ConstantInt::getBool(module.getContext(), proofs.row_lengths));
    question->eraseFromParent();
  }
  return iteration;
}

struct DeviceEntry {
  llvm::Function& function;
  TileSize tile;
  bool has_loads_in_loops;
};

DeviceEntry build_for_device(llvm::Module& module, const KernelCode& code, const Flavour& flavour, Target target) {
  llvm::Function& iteration = choose_iteration(module, flavour.proofs);
  convert_loaded_references(iteration, code.argument_count, flavour.proofs.references);
  if (target == Target::gpu) use_global_memory(iteration);
  const std::optional<TilePlan> plan = code.is_block_kernel() ? std::nullopt : plan_tiles(iteration, code, flavour);
  if (code.traits.sums_reals_in_place) settle_real_additions(iteration, Adding::by_log_of_device);
  EntryFunction entry(iteration, code, target);
  if (code.is_block_kernel()) {
    emit_block_thread(entry);
    return {entry.ir.function(), {}, false};
  }
  if (plan) {
    emit_tiles(entry, *plan);
  } else {
    code.reductions.empty() ? emit_grid(entry) : emit_strands(entry);
  }
  return {entry.ir.function(), plan ? plan->size() : TileSize{}, has_loads_in_loops(iteration)};
}

/// As in the JIT's loops. A kernel has no profile, but is only made for much work.
void prefetch_in_loops(llvm::Function& entry) {
  constexpr unsigned kAssumedTrips = 128;
  const llvm::DominatorTree dominators(entry);
  const llvm::LoopInfo loops(dominators);
  for (llvm::Loop* loop : loops.getLoopsInPreorder()) {
    if (loop->isInnermost()) llvm::setLoopEstimatedTripCount(loop, kAssumedTrips, 1);
  }
  jit::insert_prefetches(entry);
}

KernelEntry generate(const jit::OwnedModule& module, llvm::Function& entry, std::string_view name, Target target) {
  static std::mutex mutex;
  static auto& engine = *new jit::CpuEngine;
  module.verify();
  const std::lock_guard lock(mutex);
  // Other threads may write what a kernel reads.
  for (llvm::Function& function : *module) jit::allow_races(function);
  if (target == Target::cores) version_loops(entry);
  jit::run_passes(*module, target == Target::cores ? "default<O2>" : "default<O1>", &engine.machine());
  jit::allow_races(entry);
  if (target == Target::cores) prefetch_in_loops(entry);
  if (target == Target::cores) print_kernel(name, vm::the_vm.options->print_kernels ? module.text() : "");
  return {engine.generate(entry).load(name).data(), jit::release_code};
}

/// Without this note the driver may give a thread so many registers that a block does not fit.
void note_block_size(llvm::Function& entry, std::uint64_t size) {
  llvm::LLVMContext& context = entry.getContext();
  llvm::Constant* threads = llvm::ConstantInt::get(llvm::Type::getInt32Ty(context), size);
  entry.getParent()
      ->getOrInsertNamedMetadata("nvvm.annotations")
      ->addOperand(
          llvm::MDNode::get(context, {llvm::ValueAsMetadata::get(&entry), llvm::MDString::get(context, "maxntidx"),
                                      llvm::ValueAsMetadata::get(threads)}));
}

}  // namespace

void print_kernel(std::string_view name, std::string_view text) {
  if (vm::the_vm.options->print_kernels) fmt::print(stderr, "// Kernel for {}\n{}\n", name, text);
}

CompiledKernel compile_for_cores(const KernelCode& code, const Flavour& flavour) {
  const jit::OwnedModule module(code.bitcode);
  llvm::Function& iteration = choose_iteration(*module, flavour.proofs);
  if (code.traits.sums_reals_in_place)
    settle_real_additions(iteration, flavour.adds_at_once ? Adding::at_once : Adding::by_notes_of_chunk);
  EntryFunction entry(iteration, code, Target::cores);
  emit_loops(entry);
  if (flavour.math == MathSource::gpu) link_own_math(*module);
  return {generate(module, entry.ir.function(), code.name, Target::cores)};
}

CompiledKernel compile_blocks_for_cores(const KernelCode& code, const Flavour& flavour) {
  const jit::OwnedModule module(code.bitcode);
  EntryFunction entry(choose_iteration(*module, flavour.proofs), code, Target::simulator);
  emit_block_thread(entry);
  if (flavour.math == MathSource::gpu) link_own_math(*module);
  return {generate(module, entry.ir.function(), code.name, Target::simulator)};
}

CompiledKernel compile_for_simulator(const KernelCode& code, const Flavour& flavour) {
  const jit::OwnedModule module(code.bitcode);
  const DeviceEntry entry = build_for_device(*module, code, flavour, Target::simulator);
  link_own_math(*module);
  return {generate(module, entry.function, code.name, Target::simulator), entry.tile};
}

Ptx compile_for_gpu(const KernelCode& code, const Flavour& flavour, unsigned capability, std::string_view libdevice) {
  const jit::OwnedModule module(code.bitcode);
  jit::retarget_to_ptx(*module);
  const DeviceEntry entry = build_for_device(*module, code, flavour, Target::gpu);
  note_block_size(entry.function, code.is_block_kernel() ? volume_of(code.block) : kThreadsPerBlock);
  for (llvm::Function& function : *module) {
    expand_real_extremes(function);
    keep_tiny_terms(function);
  }
  if (entry.has_loads_in_loops) group_loads(entry.function);
  link_own_math(*module);
  link_libdevice(*module, libdevice);
  module.verify();
  Ptx ptx{jit::compile_to_ptx(*module, capability), entry.tile};
  print_kernel(code.name, ptx.text);
  return ptx;
}

std::vector<std::uint64_t> entry_parameters(const Job& job, std::uint64_t first, std::uint64_t count) {
  std::vector<std::uint64_t> parameters(kEntryParameters + job.arguments.size());
  parameters[kFirstIteration] = job.first + first;
  std::ranges::copy(Extents{count, job.extents[1], job.extents[2]}, &parameters[kExtents]);
  parameters[kStrands] = std::bit_cast<std::uint32_t>(job.strands);
  std::ranges::copy(job.arguments, parameters.begin() + kEntryParameters);
  return parameters;
}

void note_partials(const KernelCode& code, const std::byte* results, std::uint64_t first_strand, unsigned level,
                   std::uint64_t count, std::uint64_t unordered_count, Outcome& outcome) {
  const auto partial = [&](std::size_t reduction, std::uint64_t index) {
    const vm::BasicType type = code.reductions[reduction].type;
    return vm::load_value(results + partials_offset(reduction) + index * vm::bytes_of(type), type);
  };
  outcome.totals.resize(code.reductions.size());
  std::array<std::optional<std::uint64_t>, kMaxReductions> winners;  // By the choice's position.
  for (std::size_t i = 0; i < code.reductions.size(); ++i) {
    const Reduction& reduction = code.reductions[i];
    Total& total = outcome.totals[i];
    if (!reduction.is_choice()) {
      const bool is_ordered = reduction.depends_on_order();
      total.add(reduction, is_ordered ? first_strand : 0, level, results + partials_offset(i),
                is_ordered ? count : unordered_count);
      continue;
    }
    std::optional<std::uint64_t>& best = winners[reduction.position];
    if (!best) {
      best = reduction.find_winner(results + partials_offset(reduction.key),
                                   reinterpret_cast<const std::int64_t*>(results + partials_offset(reduction.position)),
                                   unordered_count);
    }
    total.add(reduction, Total::Pick{partial(reduction.position, *best).as<std::int64_t>(),
                                     partial(reduction.key, *best), partial(i, *best)});
  }
}

void note_failure(const Failures& failures, Outcome& outcome) {
  if (failures[0] == kNoFailure || outcome.failure_site != 0) return;
  outcome.failure_site = static_cast<std::uint32_t>(failures[0]);
  outcome.failure_operands = {static_cast<std::int32_t>(failures[1]), static_cast<std::int32_t>(failures[2])};
}

}  // namespace cojvm::gpu
