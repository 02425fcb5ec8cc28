#include "gpu/host_backend.hpp"

#include <algorithm>

#include "gpu/kernel/entry_points.hpp"
#include "gpu/workers.hpp"

namespace cojvm::gpu {
namespace {

/// A kernel does not poll, so a chunk should be short. Many chunks also even out iterations of unequal cost.
constexpr double kOperationsPerChunk = 1e6;
constexpr double kOperationsPerThread = 5e4;
constexpr std::uint64_t kMaxChunks = 1 << 16;

}  // namespace

Outcome run_on_cores(vm::JavaThread& thread, NodeKernel& kernel, const Job& job) {
  const KernelCode& code = kernel.code;
  Outcome total(code.reductions);
  total.backend = Backend::host;
  const auto entry = reinterpret_cast<CpuEntry>(kernel.for_cores.get(
      thread, job.proofs, total.measured, [&] { return compile_for_cpu(code, job.proofs, false); }));

  const std::uint64_t count = job.extents[0];
  const double operations = job.operations * static_cast<double>(count);
  const auto threads = static_cast<unsigned>(std::clamp<double>(operations / kOperationsPerThread, 1, node_cores()));
  const auto wanted =
      static_cast<std::uint64_t>(std::clamp<double>(operations / kOperationsPerChunk, threads, kMaxChunks));
  const std::uint64_t needed = divide_up(count, kMaxIterations / (job.extents[1] * job.extents[2]));
  const std::uint64_t chunks = std::min(count, std::max(wanted, needed));

  const Stopwatch watch;
  const std::size_t result_words = kFailureWords + code.reductions.size();
  std::vector<std::uint64_t> results(chunks * result_words, kNoFailure);
  std::vector<std::uint8_t> has_run(chunks);
  std::atomic<std::uint64_t> failed_chunk{chunks};
  run_tasks(thread, chunks, threads, [&](vm::JavaThread& /*worker*/, std::size_t chunk) {
    if (chunk > failed_chunk) return;
    const std::uint64_t first = part_start(count, chunks, chunk);
    std::uint64_t* own_results = &results[chunk * result_words];
    std::vector<std::uint64_t> parameters =
        entry_parameters(job, first, part_start(count, chunks, chunk + 1) - first, vm::Value::of(own_results).bits);
    entry(parameters.data());
    has_run[chunk] = 1;
    if (*own_results != kNoFailure) failed_chunk = chunk;
  });
  for (std::size_t chunk = 0; chunk < chunks; ++chunk) {
    if (has_run[chunk] != 0)
      collect_results(code, std::span(results).subspan(chunk * result_words, result_words), total);
  }
  total.measured.kernel_ns = watch.elapsed();
  return total;
}

}  // namespace cojvm::gpu
