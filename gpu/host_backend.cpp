#include "gpu/host_backend.hpp"

#include <algorithm>

#include "gpu/cost_model.hpp"
#include "gpu/device/simulated_blocks.hpp"
#include "gpu/ordered_additions.hpp"
#include "gpu/workers.hpp"

namespace cojvm::gpu {
namespace {

/// A kernel does not poll, so a chunk should be short. Many chunks also even out iterations of unequal cost.
constexpr double kOperationsPerChunk = 1e6;
/// What such a chunk notes should stay in the core's cache.
constexpr double kOperationsPerChunkWithAdditions = 2.5e5;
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
  Chunk(const KernelCode& code, const Job& job, CoreEntry entry, base::Bytes& bins, ChunkAdditions* additions)
      : code_(code), job_(job), entry_(entry), parameters_(entry_parameters(job, 0, 0)) {
    thread_local std::vector<std::uint64_t> own_results;
    own_results.resize(std::max(own_results.size(), partials_offset(code.reductions.size()) / sizeof(std::uint64_t)));
    results_ = reinterpret_cast<std::byte*>(own_results.data());
    parameters_[kResults] = reinterpret_cast<std::uint64_t>(results_);
    parameters_[kFailures] = reinterpret_cast<std::uint64_t>(failures_.data());
    parameters_[kBins] = reinterpret_cast<std::uint64_t>(bins.data());
    parameters_[kAdditions] = reinterpret_cast<std::uint64_t>(additions);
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
    note_partials(code_, results_, strands.first_strand(first), 0, used, 1, outcome_);
  }

  const KernelCode& code_;
  const Job& job_;
  CoreEntry entry_;
  std::vector<std::uint64_t> parameters_;
  std::byte* results_;
  Failures failures_ = kNoFailures;
  Outcome outcome_;
};

/// A chunk borrows bins, so there are only as many as threads.
class BinPool {
 public:
  explicit BinPool(const KernelCode& code) : code_(code) {}

  base::Bytes take() {
    if (code_.bins.empty()) return {};
    const std::lock_guard lock(mutex_);
    if (idle_.empty()) return base::Bytes(bytes_of_all(code_.bins));
    base::Bytes bins = std::move(idle_.back());
    idle_.pop_back();
    return bins;
  }

  void give_back(base::Bytes bins) {
    if (bins.empty()) return;
    const std::lock_guard lock(mutex_);
    idle_.push_back(std::move(bins));
  }

  void merge_into(base::Bytes& total) const {
    for (const base::Bytes& bins : idle_) merge_bins(code_.bins, total, bins);
  }

 private:
  const KernelCode& code_;
  std::mutex mutex_;
  std::vector<base::Bytes> idle_;
};

/// The threads of each block take turns on the calling thread.
Outcome run_blocks(const KernelCode& code, const Job& job, SimulatedEntry entry, std::uint64_t first,
                   std::uint64_t end) {
  thread_local SimulatedBlocks blocks;
  Failures failures = kNoFailures;
  std::uint64_t has_failed = 0;
  std::vector<std::uint64_t> parameters = entry_parameters(job, 0, 1);
  parameters[kFailures] = reinterpret_cast<std::uint64_t>(failures.data());
  parameters[kResults] = reinterpret_cast<std::uint64_t>(&has_failed);
  blocks.run(entry, {job.blocks, code.block}, first, end, parameters.data());
  Outcome outcome;
  note_failure(failures, outcome);
  return outcome;
}

void* entry_for(vm::JavaThread& thread, NodeKernel& kernel, const Job& job, bool adds_at_once, Measurements& measured) {
  const Flavour flavour{
      .proofs = {.provable_checks = job.proofs.provable_checks}, .math = job.math, .adds_at_once = adds_at_once};
  const auto compile = [&] {
    return (kernel.code.is_block_kernel() ? compile_blocks_for_cores : compile_for_cores)(kernel.code, flavour);
  };
  return kernel.for_cores.get(thread, flavour, 0, measured, compile).entry.get();
}

unsigned threads_for(const NodeKernel& kernel, const Job& job) {
  // Noting an addition costs more than making it, so a loop that does little else is faster on one core.
  if (job.is_serial || kernel.time_adding_alone < kernel.time_adding_together) return 1;
  const double measured = kernel.time_per_operation;
  if (!job.is_work_known && measured == 0) return node_cores();
  // What an open loop costs may change with the data, so only the estimate can ask for fewer threads then.
  const double least = !job.is_work_known || measured == 0 ? CostModel::kCoreTimePerOperation : 0;
  return static_cast<unsigned>(
      std::clamp<double>(job.total_operations() * std::max(measured, least) / kTimePerThread, 1, node_cores()));
}

std::uint64_t chunks_wanted(const KernelCode& code, const Job& job, unsigned threads) {
  const double per_chunk = code.traits.sums_reals_in_place ? kOperationsPerChunkWithAdditions : kOperationsPerChunk;
  return static_cast<std::uint64_t>(std::clamp<double>(job.total_operations() / per_chunk,
                                                       threads == 1 ? 1 : threads * kLeastChunksPerThread, kMaxChunks));
}

/// The first chunk always adds at once, and so tells what one core would take.
void note_times_of_adding(NodeKernel& kernel, unsigned threads, double all, double by_first_chunk) {
  if (threads == 1) {
    kernel.time_adding_alone = all;
    return;
  }
  kernel.time_adding_alone = by_first_chunk;
  kernel.time_adding_together = all;
}

}  // namespace

Outcome run_on_cores(vm::JavaThread& thread, NodeKernel& kernel, const Job& job) {
  const KernelCode& code = kernel.code;
  Outcome total{.backend = Backend::host};
  const unsigned threads = threads_for(kernel, job);
  const bool takes_notes = code.traits.sums_reals_in_place && threads > 1;
  void* first_entry = entry_for(thread, kernel, job, true, total.measured);
  void* later_entry = takes_notes ? entry_for(thread, kernel, job, false, total.measured) : first_entry;

  const std::uint64_t units = code.is_block_kernel() ? volume_of(job.blocks) : job.extents[0];
  const std::uint64_t granule = code.has_ordered_reduction() ? job.strands.granule() : 1;
  const std::uint64_t chunks = std::min(divide_up(units, granule), chunks_wanted(code, job, threads));

  const Stopwatch watch;
  std::vector<Outcome> outcomes(chunks);
  BinPool pool(code);
  std::atomic<std::uint64_t> failed_chunk{chunks};
  AdditionTurns turns;
  run_tasks(thread, chunks, threads, [&](vm::JavaThread& worker, std::size_t chunk) {
    std::optional<ChunkAdditions> additions;
    if (takes_notes) additions.emplace(worker, turns, chunk);
    if (chunk > failed_chunk) return;
    const Stopwatch own_watch;
    void* entry = chunk == 0 ? first_entry : later_entry;
    const auto start_of = [&](std::size_t index) { return job.first + part_start(units, granule, chunks, index); };
    base::Bytes bins = pool.take();
    outcomes[chunk] =
        code.is_block_kernel()
            ? run_blocks(code, job, reinterpret_cast<SimulatedEntry>(entry), start_of(chunk), start_of(chunk + 1))
            : Chunk(code, job, reinterpret_cast<CoreEntry>(entry), bins, additions ? &*additions : nullptr)
                  .run(start_of(chunk), start_of(chunk + 1));
    pool.give_back(std::move(bins));
    outcomes[chunk].measured.kernel_ns = own_watch.elapsed();
    if (outcomes[chunk].failure_site != 0) failed_chunk = chunk;
  });
  for (const Outcome& outcome : outcomes) total.append(outcome, code);
  pool.merge_into(total.bins);

  const auto per_operation = [&](std::uint64_t time) {
    return static_cast<double>(time) / std::max(job.total_operations(), 1.0);
  };
  kernel.time_per_operation = per_operation(total.measured.kernel_ns);
  total.measured.kernel_ns = watch.elapsed();
  if (code.traits.sums_reals_in_place) {
    note_times_of_adding(kernel, threads, per_operation(total.measured.kernel_ns),
                         per_operation(outcomes[0].measured.kernel_ns * chunks));
  }
  return total;
}

}  // namespace cojvm::gpu
