#include "gpu/host_backend.hpp"

#include <algorithm>

#include "gpu/cost_model.hpp"
#include "gpu/workers.hpp"

namespace cojvm::gpu {
namespace {

/// A kernel does not poll, so a chunk should be short. Many chunks also even out iterations of unequal cost.
constexpr double kOperationsPerChunk = 1e6;
constexpr unsigned kLeastChunksPerThread = 4;
constexpr std::uint64_t kMaxChunks = 1 << 16;
/// In nanoseconds. Less is not worth waking a thread for.
constexpr double kTimePerThread = 25e3;

template <typename Number>
void fill_with(std::byte* place, std::uint64_t count, vm::Value value) {
  std::fill_n(reinterpret_cast<Number*>(place), count, value.as<Number>());
}

/// Runs a range of the outermost loop on the calling thread.
class Chunk {
 public:
  Chunk(const KernelCode& code, const Job& job, CoreEntry entry)
      : code_(code), job_(job), entry_(entry), parameters_(entry_parameters(job, 0, 0)) {
    thread_local std::vector<std::uint64_t> own_results;
    own_results.resize(std::max(own_results.size(), partials_offset(code.reductions.size()) / sizeof(std::uint64_t)));
    results_ = reinterpret_cast<std::byte*>(own_results.data());
    parameters_[kResults] = reinterpret_cast<std::uint64_t>(results_);
    parameters_[kFailures] = reinterpret_cast<std::uint64_t>(failures_.data());
    outcome_.totals.resize(code.reductions.size());
  }

  Outcome run(std::uint64_t first, std::uint64_t end) {
    const std::uint64_t band = job_.strands.band();
    const std::uint64_t most = (kMaxIterations - 1) / job_.inner_iterations();
    while (first < end && outcome_.failure_site == 0) {
      const std::uint64_t count = std::min(end - first, code_.has_ordered_reduction() ? band - first % band : most);
      call(first, count);
      first += count;
    }
    return std::move(outcome_);
  }

 private:
  void call(std::uint64_t first, std::uint64_t count) {
    const Strands& strands = job_.strands;
    const std::uint64_t used = std::min(count, std::uint64_t{1} << strands.lane_bits[0]) << strands.inner_bits();
    for (std::size_t i = 0; i < code_.reductions.size(); ++i) {
      const Reduction& reduction = code_.reductions[i];
      const auto fill = vm::bytes_of(reduction.type) == 4 ? fill_with<std::uint32_t> : fill_with<std::uint64_t>;
      if (reduction.depends_on_order()) fill(results_ + partials_offset(i), used, reduction.identity());
    }
    parameters_[kFirstIteration] = first;
    parameters_[kExtents] = count;
    entry_(parameters_.data());
    note_failure(failures_, outcome_);
    for (std::size_t i = 0; i < code_.reductions.size(); ++i) {
      const bool is_ordered = code_.reductions[i].depends_on_order();
      outcome_.totals[i].add(code_.reductions[i], is_ordered ? strands.first_strand(first) : 0, 0,
                             results_ + partials_offset(i), is_ordered ? used : 1);
    }
  }

  const KernelCode& code_;
  const Job& job_;
  CoreEntry entry_;
  std::vector<std::uint64_t> parameters_;
  std::byte* results_;
  Failures failures_ = kNoFailures;
  Outcome outcome_;
};

}  // namespace

Outcome run_on_cores(vm::JavaThread& thread, NodeKernel& kernel, const Job& job) {
  const KernelCode& code = kernel.code;
  Outcome total{.backend = Backend::host};
  const Flavour flavour{.proofs = {.provable_checks = job.proofs.provable_checks}, .math = job.math};
  const CompiledKernel& compiled =
      kernel.for_cores.get(thread, flavour, 0, total.measured, [&] { return compile_for_cores(code, flavour); });
  const auto entry = reinterpret_cast<CoreEntry>(compiled.entry.get());

  const double operations = job.total_operations();
  const double measured = kernel.time_per_operation;
  // What an open loop costs may change with the data, so only the estimate can ask for fewer threads then.
  const double least = code.traits.has_open_loops || measured == 0 ? CostModel::kCoreTimePerOperation : 0;
  const auto threads = static_cast<unsigned>(
      std::clamp<double>(operations * std::max(measured, least) / kTimePerThread, 1, node_cores()));
  const std::uint64_t granule = code.has_ordered_reduction() ? job.strands.granule() : 1;
  const auto wanted = static_cast<std::uint64_t>(std::clamp<double>(
      operations / kOperationsPerChunk, threads == 1 ? 1 : threads * kLeastChunksPerThread, kMaxChunks));
  const std::uint64_t chunks = std::min(divide_up(job.extents[0], granule), wanted);

  const Stopwatch watch;
  std::vector<Outcome> outcomes(chunks);
  std::atomic<std::uint64_t> failed_chunk{chunks};
  run_tasks(thread, chunks, threads, [&](vm::JavaThread& /*worker*/, std::size_t chunk) {
    if (chunk > failed_chunk) return;
    const Stopwatch own_watch;
    const auto start_of = [&](std::size_t index) {
      return job.first + part_start(job.extents[0], granule, chunks, index);
    };
    outcomes[chunk] = Chunk(code, job, entry).run(start_of(chunk), start_of(chunk + 1));
    outcomes[chunk].measured.kernel_ns = own_watch.elapsed();
    if (outcomes[chunk].failure_site != 0) failed_chunk = chunk;
  });
  for (const Outcome& outcome : outcomes) total.append(outcome, code.reductions);
  kernel.time_per_operation = static_cast<double>(total.measured.kernel_ns) / std::max(operations, 1.0);
  total.measured.kernel_ns = watch.elapsed();
  return total;
}

}  // namespace cojvm::gpu
