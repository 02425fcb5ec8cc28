#include "gpu/device/device_backend.hpp"

#include "base/counters.hpp"
#include "gpu/device/launch_shape.hpp"
#include "gpu/device/transfer.hpp"
#include "vm/runtime/vm.hpp"

namespace cojvm::gpu {
namespace {

base::Counter errors("gpu_errors");
base::Counter log_overflows("gpu_log_overflows");
base::Counter tiled_launches("gpu_tiled_launches");

/// Each try may cost a compilation.
constexpr unsigned kMaxErrorsInARow = 3;
/// Even a short kernel's first launches are waited for, and timed. A device that cannot run it shows that in time.
constexpr std::uint64_t kAwaitedLaunches = 3;
/// A loop may take turns among a few arrays. Later, what is still not at home has other writers too.
constexpr std::uint64_t kLaunchesThatGatherHomes = 3;
constexpr double kFading = 0.99;

bool may_fail(const KernelCode& code, const Job& job, const Proofs& proofs) {
  return job.may_fail || (code.traits.checks_references && !proofs.references) ||
         (code.traits.checks_rows && !proofs.row_lengths);
}

KernelCall call_for(const NodeDevice& node, const KernelCode& code, const Job& job, const CompiledKernel& compiled,
                    std::uint64_t first, std::uint64_t count) {
  KernelCall call{.entry = compiled.entry.get(),
                  .grid = grid_for(code, job, compiled.tile, count),
                  .parameters = entry_parameters(job, first, count),
                  .code = &code};
  if (code.has_ordered_reduction()) call.first_strand = job.strands.first_strand(job.first + first);
  call.parameters[kHeapOffset] = node.memory.offset();
  for (const std::uint32_t argument : code.reference_arguments) {
    std::uint64_t& reference = call.parameters[kEntryParameters + argument];
    if (reference != 0) reference += node.memory.offset();
  }
  return call;
}

/// Counts the launch.
Transfer::Terms terms_for(const KernelCode& code, const Job& job, NodeKernel::OnDevice& own) {
  const std::uint64_t earlier_launches = own.launches++;
  const std::uint64_t earlier_split_launches = job.is_split ? own.split_launches++ : 0;
  const bool is_timed = earlier_launches < kAwaitedLaunches || !vm::the_vm.options->trace_file.empty();
  return {.granule = code.has_ordered_reduction() ? job.strands.band() : 1,
          .most_per_batch = most_per_launch(code, job),
          .weight = is_timed ? std::nullopt : weight_if_short(job),
          .is_first_launch = earlier_launches == 0,
          .gathers_homes = job.is_split && earlier_split_launches < kLaunchesThatGatherHomes};
}

double iterations_of(const Job& job) { return static_cast<double>(job.extents[0] * job.inner_iterations()); }

/// Somewhat more than the kernel's last launch would have needed, or else a generous guess. Nothing if that is too
/// many.
std::optional<std::uint64_t> log_capacity(const NodeDevice& node, const Job& job, const NodeKernel::OnDevice& own) {
  constexpr double kMargin = 1.125, kLeastOperationsPerAddition = 8, kSpareEntries = 4096;
  const auto most = static_cast<double>(AdditionLog::most_entries(node));
  const double needed = own.additions_per_iteration * iterations_of(job);
  if (needed > most) return std::nullopt;
  const double wanted = needed != 0 ? needed * kMargin : job.total_operations() / kLeastOperationsPerAddition;
  return static_cast<std::uint64_t>(std::min(wanted, most) + kSpareEntries);
}

/// Nothing if the job was undone, and has to start over.
std::optional<Outcome> try_to_run(vm::JavaThread& thread, NodeDevice& node, NodeKernel& kernel, const Job& job) {
  const KernelCode& code = kernel.code;
  NodeKernel::OnDevice& own = kernel.on_devices[raw(node.id)];
  const std::optional<std::uint64_t> capacity = code.traits.sums_reals_in_place ? log_capacity(node, job, own) : 0;
  if (!capacity) {
    // It may be too small to cut, and only a launch here would tell when its data has changed.
    if (job.extents[0] <= job.strands.band()) own.additions_per_iteration = own.additions_per_iteration * kFading;
    return Outcome{.fallback = Fallback::too_many_additions};
  }
  const Footprint footprint(thread, node, job, &code);
  Transfer::Terms terms = terms_for(code, job, own);
  std::optional<AdditionLog> log;
  if (code.traits.sums_reals_in_place) terms.log = &log.emplace(node, job, footprint, *capacity);
  Transfer transfer(thread, node, job, footprint, terms);
  if (!transfer.plan()) return Outcome{.fallback = Fallback::too_large};

  Flavour flavour{.proofs = footprint.proofs, .tiles = tile_wish(code, job)};
  flavour.proofs.apart &= flavour.tiles.line != 0;
  Measurements compiling;
  const CompiledKernel& compiled = own.variants.get(thread, flavour, job.total_operations(), compiling,
                                                    [&] { return node.device->compile(code, flavour); });
  if (compiled.tile.width != 0) tiled_launches.add();
  const auto batch = [&](std::uint64_t first, std::uint64_t count) {
    KernelCall call = call_for(node, code, job, compiled, first, count);
    call.may_fail = may_fail(code, job, footprint.proofs);
    return call;
  };
  Outcome outcome = transfer.run(std::cref(batch), code.name);
  outcome.measured += compiling;
  outcome.backend = node.device->backend();
  own.errors = 0;
  if (!log) return outcome;

  // A launch that only counts tickets makes none.
  if (log->count() != 0) own.additions_per_iteration = static_cast<double>(log->count()) / iterations_of(job);
  if (!log->has_overflowed()) return outcome;
  log_overflows.add();
  return std::nullopt;
}

}  // namespace

Outcome run_on_device(vm::JavaThread& thread, NodeDevice& node, NodeKernel& kernel, const Job& job) {
  std::atomic<unsigned>& errors_in_a_row = kernel.on_devices[raw(node.id)].errors;
  try {
    while (!node.is_lost && errors_in_a_row < kMaxErrorsInARow) {
      if (std::optional<Outcome> outcome = try_to_run(thread, node, kernel, job)) return std::move(*outcome);
    }
  } catch (const DeviceError& error) {
    errors.add();
    if (errors_in_a_row++ == 0)
      fmt::print(stderr, "cojvm: {}; {} runs on the cores instead\n", error.message, kernel.code.name);
  }
  return {.fallback = Fallback::device_error};
}

}  // namespace cojvm::gpu
