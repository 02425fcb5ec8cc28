#include "gpu/device/transfer.hpp"

#include <algorithm>

#include "gpu/kernel/entry_points.hpp"
#include "gpu/workers.hpp"

namespace cojvm::gpu {
namespace {

/// A staged batch should still be in the core's cache when the device takes it.
constexpr std::size_t kStagedBatchBytes = std::size_t{4} << 20;
/// Where no thread copies, a few batches in flight keep both directions busy.
constexpr std::size_t kPinnedBatchBytes = std::size_t{16} << 20;
constexpr unsigned kPinnedBatchesInFlight = 4;
/// Less than this is not worth waking other threads for.
constexpr std::size_t kTaskBytes = std::size_t{1} << 20;
/// Enough work for a batch to fill the device, should the kernel and not the copying be the bottleneck.
constexpr std::uint64_t kLeastBatchIterations = 1 << 15;

bool is_staged(const Run& run) { return run.route != Route::pinned || needs_twin(run); }

/// Groups runs, cutting the large ones, into tasks of about kTaskBytes.
std::vector<std::vector<Run>> tasks_of(const std::vector<Run>& runs) {
  std::vector<std::vector<Run>> tasks;
  std::size_t bytes = kTaskBytes;
  for (const Run& run : runs) {
    for (const Run& piece : is_staged(run) ? pieces_of(run, 2 * kTaskBytes) : std::vector{run}) {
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

/// Only whole pages can be watched, and reading more of an array does no harm.
Run with_whole_pages(const Window& window, Run run) {
  if (run.is_written || !window.has_own_pages()) return run;
  run.begin = run.begin / dsm::kPageBytes * dsm::kPageBytes;
  run.end = divide_up(run.end, dsm::kPageBytes) * dsm::kPageBytes;
  return run;
}

std::size_t total_size(const std::vector<Run>& runs) {
  std::size_t bytes = 0;
  for (const Run& run : runs) bytes += run.size();
  return bytes;
}

}  // namespace

Transfer::Transfer(vm::JavaThread& thread, NodeDevice& node, const Job& job)
    : thread_(thread), node_(node), job_(job), count_(job.extents[0]), common_(job.runs) {}

bool Transfer::plan() {
  thread_.blocked([&] { sort_windows(); });
  common_chunks_ = node_.memory.chunks_of(common_);
  const std::vector<Run> sliding = windows_for(0, count_);
  const std::size_t bytes = total_size(sliding);
  const bool stages = std::ranges::any_of(sliding, is_staged);
  const std::size_t batch_bytes =
      stages ? kStagedBatchBytes : std::clamp(bytes / (2 * kPinnedBatchesInFlight), kTaskBytes, kPinnedBatchBytes);
  const std::uint64_t needed = divide_up(count_, kMaxIterations / (job_.extents[1] * job_.extents[2]));
  const std::uint64_t worthwhile = count_ * job_.extents[1] * job_.extents[2] / kLeastBatchIterations;
  batches_ = std::clamp(std::min(bytes / batch_bytes, worthwhile), needed, count_);
  threads_ = std::min<std::uint64_t>(stages ? node_.copying_threads : kPinnedBatchesInFlight, batches_);
  while (chunks_needed() > node_.memory.chunk_limit()) {
    if (threads_ > 1) {
      threads_ /= 2;
    } else if (batches_ < count_ && !sliding_.empty()) {
      batches_ = std::min(count_, 2 * batches_);
    } else {
      node_.memory.restore_limit();
      return false;
    }
  }
  return true;
}

bool Transfer::try_to_watch(Run& run) {
  WatchedPages* watched = node_.memory.watched_pages();
  // What is watched cannot go in batches, so it must leave room for twins and for all else.
  const std::size_t room = node_.memory.chunk_limit() * node_.memory.chunk_bytes() / 4;
  if (watched == nullptr || !needs_upload(run) || !WatchedPages::is_long_enough(run) ||
      watched_bytes_ + run.size() > room)
    return false;
  if (!watched->looks_unchanged(run)) {
    on_trial_.push_back(run);
    return false;
  }
  watched_bytes_ += run.size();
  run.route = Route::watched;
  return true;
}

void Transfer::sort_windows() {
  for (Run& run : common_) try_to_watch(run);
  for (Window window : job_.windows) {
    const Run whole = window.run_for(job_.first, count_);
    if (whole.size() == 0) continue;
    if (node_.residency && uses_.emplace_back(*node_.residency, window).is_resident()) {
      resident_.push_back(uses_.back().resident_part(whole));
      continue;
    }
    if (Run widened = with_whole_pages(window, whole); try_to_watch(widened)) {
      common_.push_back(widened);
      continue;
    }
    if (node_.pinned_arrays && node_.pinned_arrays->note_trip(window, whole.size())) window.kind.route = Route::pinned;
    if (window.slides(count_)) {
      sliding_.push_back(window);
    } else {
      common_.push_back(window.run_for(job_.first, count_));
    }
  }
}

std::vector<Run> Transfer::windows_for(std::uint64_t first, std::uint64_t count) const {
  std::vector<Run> runs;
  runs.reserve(sliding_.size());
  for (const Window& window : sliding_) runs.push_back(window.run_for(job_.first + first, count));
  return runs;
}

std::size_t Transfer::chunks_needed() const {
  std::size_t per_batch = 0;
  for (const Window& window : sliding_) {
    const Wide elements =
        Wide{window.high} - window.low + 1 + Wide{std::abs(window.stride)} * (divide_up(count_, batches_) - 1);
    const auto bytes = static_cast<std::uint64_t>(std::min<Wide>(elements, window.length)) * window.kind.width;
    per_batch += (divide_up(bytes, node_.memory.chunk_bytes()) + 1) * (needs_twin(window.kind) ? 2 : 1);
  }
  return common_chunks_.size() + threads_ * per_batch;
}

std::vector<std::vector<std::uint64_t>> Transfer::run(const Batch& batch, std::string_view name) {
  try {
    run_steps(batch);
  } catch (const DeviceError& error) {
    if (has_written_) base::fatal("{}, after {} had written some of its results", error.message, name);
    if (started_batches_ != 0) node_.is_lost = true;
    node_.test_health();
    for (const Run& run : common_) {
      if (run.route == Route::watched) node_.memory.watched_pages()->forget({run.begin, run.end});
    }
    throw;
  }
  return std::move(results_);
}

void Transfer::run_steps(const Batch& batch) {
  std::vector<Run> used = windows_for(0, count_);
  std::vector<std::size_t> sliding_chunks = node_.memory.chunks_of(used);
  sliding_chunks.resize(std::min(sliding_chunks.size(), chunks_needed() - common_chunks_.size()));
  used.insert(used.end(), common_.begin(), common_.end());
  used.insert(used.end(), resident_.begin(), resident_.end());
  std::optional<DeviceMemory::Pin> pin;
  thread_.blocked([&] {
    claim_.emplace(node_.memory, std::move(used), chunks_needed());
    pin.emplace(node_.memory, common_chunks_);
    // If the device lacks memory for the batches, that shows now, before any of them has written.
    const DeviceMemory::Pin trial(node_.memory, sliding_chunks);
  });

  for (const Run& run : on_trial_) node_.memory.watched_pages()->watch_samples(run);

  // A small job goes there and back on one stream.
  const bool is_small = batches_ == 1 && total_size(common_) < kTaskBytes;
  const std::vector<Run> own = is_small ? common_ : std::vector<Run>{};
  upload_common(is_small ? std::vector<Run>{} : common_);
  results_.resize(batches_);
  in_lanes(batches_, threads_, [&](Lane& lane, std::size_t number) { run_batch(lane, batch, number, own); });
  if (!is_small) download_common();
}

void Transfer::in_lanes(std::size_t count, unsigned threads, const std::function<void(Lane&, std::size_t)>& task) {
  std::mutex mutex;
  std::optional<DeviceError> first_error;
  std::atomic<bool> has_failed{false};
  run_tasks(thread_, count, threads, [&](vm::JavaThread& worker, std::size_t index) {
    if (has_failed) return;
    worker.blocked([&] {
      try {
        Lane lane(worker, node_.streams, node_.memory);
        task(lane, index);
        lane.finish();
        const std::lock_guard lock(mutex);
        measured += lane.measured;
      } catch (const DeviceError& error) {
        if (!has_failed.exchange(true)) first_error = error;
      }
    });
  });
  if (first_error) throw DeviceError{first_error->message};
}

void Transfer::upload_common(const std::vector<Run>& runs) {
  std::vector<Run> absent;
  for (const Run& part : resident_) std::ranges::copy(node_.residency->absent_blocks(part), std::back_inserter(absent));
  const std::vector<std::vector<Run>> tasks = tasks_of(runs);
  in_lanes(tasks.size() + absent.size(), node_.copying_threads, [&](Lane& lane, std::size_t index) {
    if (index >= tasks.size()) {
      const Residency::Hold hold(*node_.residency, lane, absent[index - tasks.size()]);
      return;
    }
    for (const Run& run : tasks[index]) lane.upload(run);
  });
}

void Transfer::run_batch(Lane& lane, const Batch& batch, std::size_t number, std::vector<Run> runs) {
  const std::uint64_t first = part_start(count_, batches_, number);
  const std::uint64_t count = part_start(count_, batches_, number + 1) - first;
  std::ranges::copy(windows_for(first, count), std::back_inserter(runs));
  const DeviceMemory::Pin pin(node_.memory, node_.memory.chunks_of(runs));
  KernelCall call = batch(first, count);

  for (const Run& run : runs) lane.upload(run);
  std::deque<Residency::Hold> holds;
  for (const Run& part : resident_) holds.emplace_back(*node_.residency, lane, part);
  lane.launch(call);
  if (++started_batches_ == batches_) claim_->end_uploads();
  if (std::ranges::any_of(resident_, &Run::is_written)) has_written_ = true;
  results_[number] = lane.await_kernel(call);
  holds.clear();

  if (std::ranges::any_of(runs, &Run::is_written)) has_written_ = true;
  for (const Run& run : runs) lane.download(run);
  lane.finish();  // While the chunks are still pinned.
}

void Transfer::download_common() {
  std::vector<Run> written;
  std::ranges::copy_if(common_, std::back_inserter(written), &Run::is_written);
  const std::vector<std::vector<Run>> tasks = tasks_of(written);
  if (!tasks.empty()) has_written_ = true;
  in_lanes(tasks.size(), node_.copying_threads, [&](Lane& lane, std::size_t index) {
    for (const Run& run : tasks[index]) lane.download(run);
  });
}

}  // namespace cojvm::gpu
