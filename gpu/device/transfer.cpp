#include "gpu/device/transfer.hpp"

#include <llvm/ADT/ScopeExit.h>

#include <algorithm>

#include "gpu/reach.hpp"
#include "gpu/workers.hpp"

namespace cojvm::gpu {
namespace {

using hlrc::PageRun;
using hlrc::Residency;

/// A staged batch should still be in the core's cache when the device takes it.
constexpr std::size_t kStagedBatchBytes = std::size_t{4} << 20;
/// Where no thread copies, a few batches in flight keep both directions busy.
constexpr std::size_t kPinnedBatchBytes = std::size_t{16} << 20;
constexpr unsigned kPinnedBatchesInFlight = 4;
/// Less than this is not worth waking other threads for.
constexpr std::size_t kTaskBytes = std::size_t{1} << 20;
/// Enough work for a batch to fill the device, should the kernel and not the copying be the bottleneck.
constexpr std::uint64_t kLeastBatchIterations = 1 << 15;

bool is_staged(const Run& run) { return !run.is_pinned || needs_twin(run); }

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

std::size_t total_size(const std::vector<Run>& runs) {
  std::size_t bytes = 0;
  for (const Run& run : runs) bytes += run.size();
  return bytes;
}

std::vector<PageRun> pages_under_all(const std::vector<Run>& runs) {
  std::vector<PageRun> pages;
  pages.reserve(runs.size());
  for (const Run& run : runs) pages.push_back(pages_under(run));
  return pages;
}

}  // namespace

Transfer::Transfer(vm::JavaThread& thread, NodeDevice& node, const Job& job, const Footprint& footprint,
                   const Terms& terms)
    : thread_(thread),
      node_(node),
      job_(job),
      footprint_(footprint),
      terms_(terms),
      count_(job.extents[0]),
      writing_{node.id} {}

bool Transfer::plan() {
  if (!footprint_.streamed.empty()) thread_.blocked([&] { sort_streamed(); });
  common_chunks_ = node_.memory.chunks_of(common_, footprint_.used);
  if (terms_.log != nullptr) {
    if (!terms_.log->is_possible() || count_ > terms_.most_per_batch) return false;
    std::vector<std::size_t> all;
    std::ranges::set_union(common_chunks_, terms_.log->chunks(), std::back_inserter(all));
    common_chunks_ = std::move(all);
  }
  const std::vector<Run> sliding = windows_for(0, count_);
  const std::size_t bytes = total_size(sliding);
  const bool stages = std::ranges::any_of(sliding, is_staged);
  const std::size_t batch_bytes =
      stages ? kStagedBatchBytes : std::clamp(bytes / (2 * kPinnedBatchesInFlight), kTaskBytes, kPinnedBatchBytes);
  const std::uint64_t granules = divide_up(count_, terms_.granule);
  const std::uint64_t needed = (count_ - 1) / terms_.most_per_batch + 1;
  const std::uint64_t worthwhile = count_ * job_.inner_iterations() / kLeastBatchIterations;
  batches_ = std::clamp(std::min(bytes / batch_bytes, worthwhile), needed, granules);
  threads_ = std::min<std::uint64_t>(stages ? node_.copying_threads : kPinnedBatchesInFlight, batches_);
  while (chunks_needed() > node_.memory.chunk_limit()) {
    if (threads_ > 1) {
      threads_ /= 2;
    } else if (batches_ < granules && !sliding_.empty()) {
      batches_ = std::min(granules, 2 * batches_);
    } else {
      node_.memory.restore_limit();
      return false;
    }
  }
  return true;
}

void Transfer::sort_streamed() {
  for (Window window : footprint_.streamed) {
    const std::size_t bytes = window.run_for(job_.first, count_).size();
    window.kind.is_pinned = node_.pinned_arrays && node_.pinned_arrays->note_trip(window, bytes);
    if (window.slides(count_) && terms_.log == nullptr) {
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
  const std::uint64_t iterations = divide_up(divide_up(count_, terms_.granule), batches_) * terms_.granule;
  std::size_t per_batch = 0;
  for (const Window& window : sliding_) {
    const Wide elements = Wide{window.high} - window.low + 1 + Wide{std::abs(window.stride)} * (iterations - 1);
    const auto bytes = static_cast<std::uint64_t>(std::min<Wide>(elements, window.length)) * window.kind.width;
    per_batch += (divide_up(bytes, node_.memory.chunk_bytes()) + 1) * (needs_twin(window.kind) ? 2 : 1);
  }
  return common_chunks_.size() + threads_ * per_batch;
}

Outcome Transfer::run(const Batch& batch, std::string_view name) {
  try {
    run_steps(batch);
  } catch (const DeviceError& error) {
    recover(error, name);
    throw;
  }
  const KernelCode* code = outcomes_.size() > 1 ? batch(0, 1).code : nullptr;
  Outcome total = std::move(outcomes_.front());
  for (const Outcome& later : std::span(outcomes_).subspan(1)) total.append(later, *code);
  total.measured += measured_;
  return total;
}

void Transfer::recover(const DeviceError& error, std::string_view name) {
  bool is_as_before = !has_written_;
  node_.pages.with_residency([&](Residency& residency) {
    if (is_writing_) is_as_before &= residency.cancel_writing(writing_) || started_batches_ == 0;
    if (!is_as_before) base::fatal("{}, after {} had written some of its results", error.message, name);
    for (const PageRun run : lacking_) residency.take_back(run);  // They may not have arrived.
  });
  if (started_batches_ != 0) node_.is_lost = true;
  node_.test_health();
}

void Transfer::run_steps(const Batch& batch) {
  outcomes_.resize(batches_);
  thread_.blocked([&] { claim(); });
  if (lacks_only_halos()) {
    thread_.blocked([&] { run_with_halos(batch); });
  } else {
    upload_common();
    thread_.blocked([&] { begin_writing(); });
    run_batches(batch);
  }
  end_writing();
  download_common();
  for (const Window& window : footprint_.streamed) node_.routes.note_streamed(window.run_for(job_.first, count_));
}

void Transfer::claim() {
  std::vector<PageRun> used = footprint_.used;
  std::vector<PageRun> written = pages_under_all(footprint_.written);
  std::vector<PageRun> streamed;
  for (const Window& window : footprint_.streamed) {
    streamed.push_back(pages_under(window.run_for(job_.first, count_)));
    used.push_back(streamed.back());
    if (window.kind.is_written) written.push_back(streamed.back());
  }
  if (!streamed.empty()) {
    join(used);
    join(written);
  }
  if (terms_.gathers_homes) node_.pages.gather_homes(written);
  claim_.emplace(node_.memory, std::move(used), std::move(written), chunks_needed());
  pin_.emplace(node_.memory, common_chunks_);
  if (!sliding_.empty()) {
    // If the device lacks memory for the batches, that shows now, before any of them has written.
    std::vector<std::size_t> chunks = node_.memory.chunks_of(windows_for(0, count_));
    chunks.resize(std::min(chunks.size(), chunks_needed() - common_chunks_.size()));
    const DeviceMemory::Pin trial(node_.memory, chunks);
  }
  node_.pages.with_residency([&](Residency& residency) {
    // Streaming uses the same place on the device.
    for (const PageRun run : streamed) residency.take_back(run);
    lacking_ = residency.lacking(node_.id, footprint_.used);
  });
  if (!lacking_.empty() || !streamed.empty()) node_.queue.drain();
}

void Transfer::in_lanes(std::size_t count, unsigned threads, const LaneTask& task) {
  if (count == 0) return;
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
        measured_ += lane.measured;
      } catch (const DeviceError& error) {
        if (!has_failed.exchange(true)) first_error = error;
      }
    });
  });
  if (first_error) throw DeviceError{first_error->message};
}

void Transfer::upload_common() {
  std::vector<Run> lacking;
  lacking.reserve(lacking_.size());
  for (const PageRun run : lacking_) lacking.push_back({dsm::range_of(run).begin, dsm::range_of(run).end});
  const std::vector<std::vector<Run>> staying = tasks_of(lacking);
  const std::vector<std::vector<Run>> streamed = tasks_of(common_);
  in_lanes(staying.size() + streamed.size(), node_.copying_threads, [&](Lane& lane, std::size_t index) {
    if (index < staying.size()) return lane.upload_to_stay(node_.pages, node_.id, pages_under_all(staying[index]));
    for (const Run& run : streamed[index - staying.size()]) lane.upload(run);
  });
  lacking_.clear();
  if (sliding_.empty()) claim_->end_uploads();
}

std::vector<Run> Transfer::written_in(std::span<const PageRun> pages) const {
  std::vector<Run> parts;
  for (const PageRun run : pages) {
    const dsm::AddressRange range = dsm::range_of(run);
    auto written = std::ranges::upper_bound(footprint_.written, range.begin, {}, &Run::end);
    for (; written != footprint_.written.end() && written->begin < range.end; ++written) {
      Run& part = parts.emplace_back(*written);
      part.begin = std::max(part.begin, range.begin);
      part.end = std::min(part.end, range.end);
    }
  }
  return parts;
}

void Transfer::begin_writing() {
  if (footprint_.written.empty()) return;
  node_.pages.begin_writing(writing_, pages_under_all(footprint_.written));
  is_writing_ = true;
  if (writing_.borrowed.empty()) return;
  borrowed_ = written_in(writing_.borrowed);
  node_.queue.drain();
  pin_of_twins_.emplace(node_.memory, node_.memory.chunks_of(borrowed_));
  Lane lane(thread_, node_.streams, node_.memory);
  for (const Run& run : borrowed_) lane.make_twin(run);
  lane.finish();
}

void Transfer::end_writing() {
  if (!is_writing_) return;
  const bool come_back = terms_.is_first_launch && total_size(footprint_.written) <= kTaskBytes;
  node_.pages.with_residency([&](Residency& residency) {
    residency.end_writing(writing_);
    if (come_back) residency.bring_back(writing_.kept);
  });
  is_writing_ = false;
  has_written_ = true;
}

bool Transfer::lacks_only_halos() const {
  std::size_t bytes = 0;
  for (const PageRun run : lacking_) bytes += dsm::range_of(run).size();
  return bytes != 0 && bytes <= kTaskBytes && batches_ == 1 && !terms_.weight && footprint_.streamed.empty() &&
         written_in(lacking_).empty();
}

// Nobody waits between the upload and the kernel. On a shared GPU, another node would get its turn there.
void Transfer::run_with_halos(const Batch& batch) {
  Lane lane(thread_, node_.streams, node_.memory);
  lane.upload_to_stay(node_.pages, node_.id, lacking_);
  begin_writing();
  node_.queue.drain();
  run_batch(lane, batch, 0);
  measured_ += lane.measured;
}

void Transfer::run_batches(const Batch& batch) {
  if (may_queue()) return thread_.blocked([&] { run_queued(batch); });
  thread_.blocked([&] { node_.queue.drain(); });
  in_lanes(batches_, threads_, [&](Lane& lane, std::size_t number) { run_batch(lane, batch, number); });
}

bool Transfer::may_queue() const {
  return terms_.weight && terms_.log == nullptr && batches_ == 1 && footprint_.streamed.empty() && borrowed_.empty() &&
         node_.long_kernels == 0;
}

void Transfer::run_queued(const Batch& batch) {
  KernelCall call = batch(0, count_);
  ++started_batches_;
  outcomes_[0] = node_.queue.run(call, *terms_.weight);
}

void Transfer::run_batch(Lane& lane, const Batch& batch, std::size_t number) {
  const std::uint64_t first = part_start(count_, terms_.granule, batches_, number);
  const std::uint64_t count = part_start(count_, terms_.granule, batches_, number + 1) - first;
  const std::vector<Run> runs = windows_for(first, count);
  const DeviceMemory::Pin pin(node_.memory, node_.memory.chunks_of(runs));
  KernelCall call = batch(first, count);

  for (const Run& run : runs) lane.upload(run);
  std::unique_lock log_turn(node_.log_mutex, std::defer_lock);
  if (terms_.log != nullptr) {
    log_turn.lock();
    call.parameters[kAdditions] = raw(terms_.log->open(lane.idle_stream()));
  }
  lane.launch(call);
  if (++started_batches_ == batches_) claim_->end_uploads();
  if (!terms_.weight) ++node_.long_kernels;
  const auto ended = llvm::make_scope_exit([&] { node_.long_kernels -= terms_.weight ? 0 : 1; });
  outcomes_[number] = lane.await_kernel(call);
  if (terms_.log != nullptr) {
    const Stopwatch watch;
    terms_.log->close(lane.idle_stream());
    lane.measured.kernel_ns += watch.elapsed();
  }

  if (std::ranges::any_of(runs, &Run::is_written)) has_written_ = true;
  for (const Run& run : runs) lane.download(run);
  lane.finish();  // While the chunks are still pinned.
}

void Transfer::download_common() {
  std::vector<Run> written = borrowed_;
  std::ranges::copy_if(common_, std::back_inserter(written), &Run::is_written);
  const std::vector<std::vector<Run>> tasks = tasks_of(written);
  const std::vector<Residency::Snapshot>& snapshots = writing_.snapshots;
  if (tasks.empty() && snapshots.empty()) return;
  has_written_ = true;
  thread_.blocked([&] { node_.queue.drain(); });
  in_lanes(tasks.size() + (snapshots.empty() ? 0 : 1), node_.copying_threads, [&](Lane& lane, std::size_t index) {
    if (index < tasks.size()) {
      for (const Run& run : tasks[index]) lane.download(run);
      return;
    }
    for (const auto& [page, bytes] : snapshots) {
      const PageRun run{page, 1};
      lane.download_changes(written_in({&run, 1}).front(), reinterpret_cast<const std::byte*>(bytes.data()));
    }
  });
}

}  // namespace cojvm::gpu
