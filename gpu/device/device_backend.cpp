// A job on the device, in three steps, each shared among the copying threads:
//
// 1. What every batch needs goes up.
// 2. Each batch sends its own windows, runs, and brings them back, on a stream of its own. So one batch's upload,
//    another's kernel and a third's download overlap, and the data may be larger than the device.
// 3. What is common to the batches comes back.

#include "gpu/device/device_backend.hpp"

#include <algorithm>
#include <bit>
#include <deque>

#include "gpu/device/residency.hpp"
#include "gpu/kernel/entry_points.hpp"
#include "gpu/workers.hpp"
#include "vm/vm.hpp"

namespace cojvm::gpu {
namespace {

constexpr unsigned kMaxCopyingThreads = 16;
constexpr std::size_t kBatchBytes = std::size_t{4} << 20;
/// Less than this is not worth waking other threads for.
constexpr std::size_t kTaskBytes = std::size_t{1} << 20;
/// Enough work for a batch to fill the device, should the kernel and not the copying be the bottleneck.
constexpr std::uint64_t kLeastBatchIterations = 1 << 15;
constexpr std::size_t kLeastChunksForResidency = 64;

struct NodeDevice {
  explicit NodeDevice(std::unique_ptr<Device> opened)
      : device(std::move(opened)),
        threads(std::clamp(node_cores(), 2U, kMaxCopyingThreads)),
        memory(*device, vm::the_vm.node->heap_range(), capacity()),
        streams(*device, threads + 1) {
    if (!vm::the_vm.is_distributed && memory.chunk_limit() >= kLeastChunksForResidency) {
      residency = Residency::create(memory, streams, memory.chunk_limit() / 2);
    }
  }

  std::uint64_t capacity() const {
    const std::uint64_t wanted = vm::the_vm.options->gpu_memory_bytes;
    return wanted != 0 ? std::min(wanted, device->capacity()) : device->capacity();
  }

  const std::unique_ptr<Device> device;
  const unsigned threads;
  DeviceMemory memory;
  StreamPool streams;
  std::unique_ptr<Residency> residency;
};

std::atomic<NodeDevice*> node_device{nullptr};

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

/// Groups runs, cutting the large ones, into tasks of about kTaskBytes.
std::vector<std::vector<Run>> tasks_of(const std::vector<Run>& runs) {
  std::vector<std::vector<Run>> tasks;
  std::size_t bytes = kTaskBytes;
  for (const Run& run : runs) {
    for (const Run& piece : pieces_of(run, 2 * kTaskBytes)) {
      if (bytes >= kTaskBytes) {
        tasks.emplace_back();
        bytes = 0;
      }
      tasks.back().push_back(piece);
      bytes += piece.size();
    }
  }
  return tasks;
}

std::size_t total_size(const std::vector<Run>& runs) {
  std::size_t bytes = 0;
  for (const Run& run : runs) bytes += run.size();
  return bytes;
}

class Transfer {
 public:
  Transfer(vm::JavaThread& thread, NodeDevice& node, const KernelCode& code, const Job& job)
      : thread_(thread), node_(node), code_(code), job_(job), count_(job.extents[0]), common_(job.runs) {}

  /// False if the job does not fit the device.
  bool plan() {
    thread_.blocked([&] { sort_windows(); });
    common_chunks_ = node_.memory.chunks_of(common_);
    const std::uint64_t needed = divide_up(count_, kMaxIterations / (job_.extents[1] * job_.extents[2]));
    const std::uint64_t worthwhile = count_ * job_.extents[1] * job_.extents[2] / kLeastBatchIterations;
    batches_ = std::clamp(std::min(total_size(windows_for(0, count_)) / kBatchBytes, worthwhile), needed, count_);
    threads_ = std::min<std::uint64_t>(node_.threads, batches_);
    while (chunks_needed() > node_.memory.chunk_limit()) {
      if (threads_ > 1) {
        threads_ /= 2;
      } else if (batches_ < count_ && !sliding_.empty()) {
        batches_ = std::min(count_, 2 * batches_);
      } else {
        return false;
      }
    }
    return true;
  }

  void run(void* kernel, Outcome& total) {
    std::vector<Run> used = windows_for(0, count_);
    used.insert(used.end(), common_.begin(), common_.end());
    used.insert(used.end(), resident_.begin(), resident_.end());
    std::optional<DeviceMemory::Claim> claim;
    std::optional<DeviceMemory::Pin> pin;
    thread_.blocked([&] {
      claim.emplace(node_.memory, std::move(used), chunks_needed());
      pin.emplace(node_.memory, common_chunks_);
    });

    // A small job goes there and back on one stream, with one wait.
    const bool is_small = batches_ == 1 && total_size(common_) < kTaskBytes;
    const std::vector<Run> own = is_small ? std::exchange(common_, {}) : std::vector<Run>{};
    upload_common();
    std::vector<Outcome> outcomes(batches_, Outcome(code_.reductions));
    in_lanes(batches_, threads_,
             [&](Lane& lane, std::size_t batch) { run_batch(lane, kernel, batch, own, outcomes[batch]); });
    download_common();

    for (const Outcome& outcome : outcomes) total.append(outcome, code_.reductions);
    total.measured += measured_;
  }

 private:
  void sort_windows() {
    for (const Window& window : job_.windows) {
      const Run whole = window.run_for(job_.first, count_);
      const Residency::Use* use = node_.residency ? &uses_.emplace_back(*node_.residency, window) : nullptr;
      if (use != nullptr && use->resident_part(whole).size() != 0) {
        resident_.push_back(use->resident_part(whole));
        common_.push_back(use->streamed_part(whole));
      } else if (window.slides(count_)) {
        sliding_.push_back(window);
      } else {
        common_.push_back(whole);
      }
    }
  }

  std::vector<Run> windows_for(std::uint64_t first, std::uint64_t count) const {
    std::vector<Run> runs;
    runs.reserve(sliding_.size());
    for (const Window& window : sliding_) runs.push_back(window.run_for(job_.first + first, count));
    return runs;
  }

  std::size_t chunks_needed() const {
    std::size_t per_batch = 0;
    for (const Window& window : sliding_) {
      const Wide elements =
          Wide{window.high} - window.low + 1 + Wide{std::abs(window.stride)} * (divide_up(count_, batches_) - 1);
      const auto bytes = static_cast<std::uint64_t>(std::min<Wide>(elements, window.length)) * window.kind.width;
      per_batch += (divide_up(bytes, node_.memory.chunk_bytes()) + 1) * (needs_twin(window.kind) ? 2 : 1);
    }
    return common_chunks_.size() + threads_ * per_batch;
  }

  void in_lanes(std::size_t count, unsigned threads, const std::function<void(Lane&, std::size_t)>& task) {
    run_tasks(thread_, count, threads, [&](vm::JavaThread& worker, std::size_t index) {
      worker.blocked([&] {
        Lane lane(worker, node_.streams, node_.memory);
        task(lane, index);
        lane.finish();
        const std::lock_guard lock(measured_mutex_);
        measured_ += lane.measured;
      });
    });
  }

  void upload_common() {
    std::vector<Run> absent;
    for (const Run& part : resident_)
      std::ranges::copy(node_.residency->absent_blocks(part), std::back_inserter(absent));
    const std::vector<std::vector<Run>> tasks = tasks_of(common_);
    in_lanes(tasks.size() + absent.size(), node_.threads, [&](Lane& lane, std::size_t index) {
      if (index >= tasks.size()) return node_.residency->hold(lane, absent[index - tasks.size()]);
      for (const Run& run : tasks[index]) lane.upload(run);
    });
  }

  void download_common() {
    std::erase_if(common_, [](const Run& run) { return !run.is_written; });
    const std::vector<std::vector<Run>> tasks = tasks_of(common_);
    in_lanes(tasks.size(), node_.threads, [&](Lane& lane, std::size_t index) {
      for (const Run& run : tasks[index]) lane.download(run);
    });
  }

  void run_batch(Lane& lane, void* kernel, std::size_t batch, std::vector<Run> runs, Outcome& outcome) {
    const std::uint64_t first = part_start(count_, batches_, batch);
    const std::uint64_t count = part_start(count_, batches_, batch + 1) - first;
    std::ranges::copy(windows_for(first, count), std::back_inserter(runs));
    const DeviceMemory::Pin pin(node_.memory, node_.memory.chunks_of(runs));

    std::vector<std::uint64_t> parameters = entry_parameters(job_, first, count, 0);
    parameters[kHeapOffset] = node_.memory.offset();
    for (const std::uint32_t argument : code_.reference_arguments) {
      std::uint64_t& reference = parameters[kEntryParameters + argument];
      if (reference != 0) reference += node_.memory.offset();
    }
    const Grid grid = grid_for(*node_.device, code_, {count, job_.extents[1], job_.extents[2]});
    const std::size_t partials = code_.reductions.size() * grid.block_count();

    for (const Run& run : runs) lane.upload(run);
    for (const Run& part : resident_) node_.residency->hold(lane, part);
    const auto results =
        lane.launch(kernel, grid, parameters, partials != 0 || job_.may_fail ? kFailureWords + partials : 0);
    for (const Run& run : runs) lane.download(run);
    lane.wait();
    for (const Run& part : resident_) node_.residency->release(part);
    collect_results(code_, results, outcome);
  }

  vm::JavaThread& thread_;
  NodeDevice& node_;
  const KernelCode& code_;
  const Job& job_;
  const std::uint64_t count_;
  std::vector<Run> common_;
  std::vector<Window> sliding_;
  std::vector<Run> resident_;
  std::deque<Residency::Use> uses_;
  std::vector<std::size_t> common_chunks_;
  std::uint64_t batches_ = 1;
  unsigned threads_ = 1;
  std::mutex measured_mutex_;
  Measurements measured_;
};

}  // namespace

std::string start_device(vm::JavaThread& thread) {
  if (node_device != nullptr) return {};
  return thread.blocked([] {
    static const std::string kProblem = []() -> std::string {
      try {
        node_device =
            new NodeDevice(vm::the_vm.options->stress.simulated_gpu ? open_simulated_device() : open_cuda_device());
        return {};
      } catch (const NoDevice& problem) {
        return problem.reason;
      }
    }();
    return kProblem;
  });
}

Outcome run_on_device(vm::JavaThread& thread, NodeKernel& kernel, const Job& job) {
  Outcome outcome(kernel.code.reductions);
  if (!start_device(thread).empty()) {
    outcome.fallback = Fallback::no_device;
    return outcome;
  }
  NodeDevice& node = *node_device;
  Transfer transfer(thread, node, kernel.code, job);
  if (!transfer.plan()) {
    outcome.fallback = Fallback::too_large;
    return outcome;
  }
  void* entry = kernel.for_device.get(thread, job.is_proven, outcome.measured,
                                      [&] { return node.device->compile(kernel.code, job.is_proven); });
  transfer.run(entry, outcome);
  outcome.backend = node.device->backend();
  return outcome;
}

void forget_dead_arrays(const heap::LivenessTest& is_live) {
  const NodeDevice* node = node_device;
  if (node != nullptr && node->residency != nullptr) node->residency->forget_dead(is_live);
}

}  // namespace cojvm::gpu
