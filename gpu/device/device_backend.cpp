#include "gpu/device/device_backend.hpp"

#include <algorithm>
#include <bit>

#include "base/counters.hpp"
#include "gpu/device/transfer.hpp"
#include "gpu/kernel/entry_points.hpp"

namespace cojvm::gpu {
namespace {

base::Counter errors("gpu_errors");

/// Each try may cost a compilation.
constexpr unsigned kMaxErrorsInARow = 3;

Grid grid_for(const Device& device, const KernelCode& code, const std::array<std::uint64_t, 3>& extents) {
  constexpr std::array<unsigned, 3> kMaxBlocks{1 << 22, 65'535, 65'535};
  constexpr std::array<unsigned, 3> kMaxThreads{32, kThreadsPerBlock, 64};
  Grid grid;
  if (device.useful_blocks() == 1) return grid;
  const auto along = [&](unsigned axis) { return extents[code.dimensions - 1 - axis]; };
  unsigned spare = kThreadsPerBlock;
  for (unsigned axis = 0; axis < code.dimensions; ++axis) {
    grid.threads[axis] = std::min<std::uint64_t>({spare, std::bit_ceil(along(axis)), kMaxThreads[axis]});
    spare /= grid.threads[axis];
  }
  grid.threads[0] *= spare;

  // With reductions each block leaves a result, so there are only as many as keep the device busy.
  std::uint64_t allowed = code.reductions.empty() ? ~std::uint64_t{0} : std::min(device.useful_blocks(), 2048U);
  for (unsigned axis = 0; axis < code.dimensions; ++axis) {
    grid.blocks[axis] =
        std::min<std::uint64_t>({divide_up(along(axis), grid.threads[axis]), kMaxBlocks[axis], allowed});
    allowed /= grid.blocks[axis];
  }
  return grid;
}

KernelCall call_for(const NodeDevice& node, const KernelCode& code, const Job& job, void* entry, std::uint64_t first,
                    std::uint64_t count) {
  KernelCall call{.entry = entry,
                  .grid = grid_for(*node.device, code, {count, job.extents[1], job.extents[2]}),
                  .parameters = entry_parameters(job, first, count, 0),
                  .may_fail = job.may_fail};
  call.parameters[kHeapOffset] = node.memory.offset();
  for (const std::uint32_t argument : code.reference_arguments) {
    std::uint64_t& reference = call.parameters[kEntryParameters + argument];
    if (reference != 0) reference += node.memory.offset();
  }
  const std::size_t partials = code.reductions.size() * call.grid.block_count();
  if (partials != 0 || job.may_fail) call.result_words = kFailureWords + partials;
  return call;
}

Fallback try_to_run(vm::JavaThread& thread, NodeDevice& node, NodeKernel& kernel, const Job& job, Outcome& outcome) {
  Transfer transfer(thread, node, job);
  if (!transfer.plan()) return Fallback::too_large;
  const KernelCode& code = kernel.code;
  void* entry = kernel.for_device.get(thread, job.proofs, outcome.measured,
                                      [&] { return node.device->compile(code, job.proofs); });
  const auto batch = [&](std::uint64_t first, std::uint64_t count) {
    return call_for(node, code, job, entry, first, count);
  };
  for (const std::vector<std::uint64_t>& results : transfer.run(batch, code.name)) {
    if (!results.empty()) collect_results(code, results, outcome);
  }
  outcome.measured += transfer.measured;
  outcome.backend = node.device->backend();
  kernel.device_errors = 0;
  return Fallback::none;
}

}  // namespace

Outcome run_on_device(vm::JavaThread& thread, NodeKernel& kernel, const Job& job) {
  Outcome outcome(kernel.code.reductions);
  outcome.fallback = start_device(thread).empty() ? Fallback::device_error : Fallback::no_device;
  NodeDevice* node = node_device();
  if (node == nullptr || node->is_lost || kernel.device_errors >= kMaxErrorsInARow) return outcome;
  try {
    outcome.fallback = try_to_run(thread, *node, kernel, job, outcome);
  } catch (const DeviceError& error) {
    errors.add();
    if (kernel.device_errors++ == 0)
      fmt::print(stderr, "cojvm: {}; {} runs on the cores instead\n", error.message, kernel.code.name);
  }
  return outcome;
}

}  // namespace cojvm::gpu
