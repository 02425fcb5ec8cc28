#include "gpu/device/lane.hpp"

#include <algorithm>

#include "vm/runtime/vm.hpp"

namespace cojvm::gpu {
namespace {

/// The device takes one piece while the thread copies the next.
constexpr std::size_t kPieceBytes = std::size_t{1} << 20;
constexpr std::size_t kStagingAlignment = 64;

/// The heap's other slots may be changing meanwhile, so they must not be stored to, not even with their old values.
template <typename Slot>
void store_changes(std::byte* heap, const std::byte* now, const std::byte* before, std::size_t bytes) {
  constexpr std::size_t kGroup = 64;
  for (std::size_t start = 0; start < bytes; start += kGroup * sizeof(Slot)) {
    const std::size_t count = std::min(kGroup, (bytes - start) / sizeof(Slot));
    const auto* fresh = reinterpret_cast<const Slot*>(now + start);
    const auto* old = reinterpret_cast<const Slot*>(before + start);
    std::uint8_t changed = 0;
    for (std::size_t i = 0; i < count; ++i) changed += fresh[i] != old[i] ? 1 : 0;
    if (changed == 0) continue;
    if (changed == count) {
      std::memcpy(heap + start, fresh, count * sizeof(Slot));
      continue;
    }
    auto* target = reinterpret_cast<volatile Slot*>(heap + start);
    for (std::size_t i = 0; i < count; ++i) {
      if (fresh[i] != old[i]) target[i] = fresh[i];
    }
  }
}

/// A slot whose halves have both changed is stored at once, so that no reader sees half of a long.
void store_changed_halves(std::byte* heap, const std::byte* now, const std::byte* before, std::size_t bytes) {
  for (std::size_t slot = 0; slot < bytes; slot += heap::kSlotBytes) {
    const auto* fresh = reinterpret_cast<const std::uint32_t*>(now + slot);
    const auto* old = reinterpret_cast<const std::uint32_t*>(before + slot);
    if (fresh[0] != old[0] && fresh[1] != old[1]) {
      *reinterpret_cast<volatile std::uint64_t*>(heap + slot) = *reinterpret_cast<const std::uint64_t*>(fresh);
    } else if (const std::size_t half = fresh[0] != old[0] ? 0 : 1; fresh[half] != old[half]) {
      reinterpret_cast<volatile std::uint32_t*>(heap + slot)[half] = fresh[half];
    }
  }
}

void write_back(const Run& run, const std::byte* staged, const std::byte* before) {
  auto* heap = reinterpret_cast<std::byte*>(run.begin);
  if (before == nullptr) {
    std::memcpy(heap, staged, run.size());
    return;
  }
  const auto store = run.has_split_slots ? store_changed_halves
                     : run.width == 1    ? store_changes<std::uint8_t>
                     : run.width == 2    ? store_changes<std::uint16_t>
                     : run.width == 4    ? store_changes<std::uint32_t>
                                         : store_changes<std::uint64_t>;
  store(heap, staged, before, run.size());
}

/// A device can keep only what the node has.
void fetch_from_homes(dsm::DevicePages& pages, std::span<const hlrc::PageRun> runs) {
  for (const hlrc::PageRun run : runs) pages.fetch(run);
  for (const hlrc::PageRun run : runs) {
    const dsm::AddressRange range = dsm::range_of(run);
    for (std::uintptr_t page = range.begin; page < range.end; page += dsm::kPageBytes) {
      std::ignore = +*reinterpret_cast<const volatile std::uint8_t*>(page);
    }
  }
}

}  // namespace

std::vector<Run> pieces_of(const Run& run, std::size_t bytes) {
  std::vector<Run> pieces;
  for (std::uintptr_t begin = run.begin; begin < run.end; begin = pieces.back().end) {
    Run& piece = pieces.emplace_back(run);
    piece.begin = begin;
    piece.end = std::min(run.end, (begin / bytes + 1) * bytes);
  }
  return pieces;
}

StreamPool::StreamPool(Device& device, unsigned prepared) : device_(device) {
  while (idle_.size() < prepared) idle_.push_back(device.new_stream());
}

StreamPool::Lease StreamPool::take() {
  const auto give_back = [this](Stream* stream) {
    const std::lock_guard lock(mutex_);
    idle_.emplace_back(stream);
  };
  std::unique_lock lock(mutex_);
  if (idle_.empty()) {
    lock.unlock();
    return {device_.new_stream().release(), give_back};
  }
  Lease lease(idle_.back().release(), give_back);
  idle_.pop_back();
  return lease;
}

/// After an error, what is still queued must not run into the stream's next use.
Lane::~Lane() {
  try {
    if (!is_idle_) stream_->wait();
  } catch (const DeviceError&) {  // NOLINT(bugprone-empty-catch): the first error is on its way already.
  }
}

/// With several nodes a collection must not find faults in progress. A single node's has nothing against these
/// accesses.
void Lane::touch_heap(const std::function<void()>& action) {
  vm::the_vm.is_distributed ? thread_.running(action) : action();
}

std::byte* Lane::stage(std::size_t bytes) {
  if (staged_bytes_ + bytes > kStagingBytes) finish();
  std::byte* place = stream_->staging() + staged_bytes_;
  staged_bytes_ += divide_up(bytes, kStagingAlignment) * kStagingAlignment;
  return place;
}

void Lane::start_copies() {
  if (!uploads_.empty()) stream_->upload(std::exchange(uploads_, {}));
  if (!twins_.empty()) stream_->copy(std::exchange(twins_, {}));
  if (!downloads_.empty()) stream_->download(std::exchange(downloads_, {}));
  waiting_bytes_ = 0;
}

void Lane::begin_copying(const Run& run) {
  if (waiting_bytes_ >= kPieceBytes) start_copies();
  waiting_bytes_ += run.size();
  is_idle_ = false;
  if (!copying_) copying_ = {.activity = base::Activity::gpu_copy, .start = Clock::now(), .address = run.begin};
}

void Lane::end_copying() {
  if (!copying_) return;
  copying_->end = Clock::now();
  measured.copy_ns += std::chrono::nanoseconds(copying_->end - copying_->start).count();
  base::record(*std::exchange(copying_, std::nullopt));
}

void Lane::upload_staged(const Run& piece) {
  std::byte* staged = stage(piece.size());
  begin_copying(piece);
  touch_heap([&] { std::memcpy(staged, reinterpret_cast<const void*>(piece.begin), piece.size()); });
  uploads_.push_back({memory_.data(piece.begin), staged, piece.size()});
  measured.bytes_to_device += piece.size();
}

void Lane::upload(const Run& run) {
  if (run.size() == 0 || !needs_upload(run)) return;
  if (run.is_pinned) {
    begin_copying(run);
    uploads_.push_back({memory_.data(run.begin), reinterpret_cast<std::byte*>(run.begin), run.size()});
    measured.bytes_to_device += run.size();
  } else {
    for (const Run& piece : pieces_of(run, kPieceBytes)) upload_staged(piece);
  }
  if (needs_twin(run)) make_twin(run);
}

void Lane::upload_to_stay(dsm::DevicePages& pages, hlrc::DeviceId device, std::span<const hlrc::PageRun> runs) {
  if (vm::the_vm.is_distributed) touch_heap([&] { fetch_from_homes(pages, runs); });
  for (const hlrc::PageRun run : runs) {
    const std::vector<hlrc::PageRun> missing =
        pages.with_residency([&](hlrc::Residency& residency) { return residency.copy(device, run); });
    for (const hlrc::PageRun part : missing) upload({dsm::range_of(part).begin, dsm::range_of(part).end});
  }
}

void Lane::make_twin(const Run& run) {
  is_idle_ = false;
  twins_.push_back({memory_.twin(run.begin), memory_.data(run.begin), run.size()});
}

void Lane::download(const Run& run) {
  if (run.size() == 0 || !run.is_written) return;
  measured.bytes_from_device += run.size() * (needs_twin(run) ? 2 : 1);
  if (run.is_pinned && !needs_twin(run)) {
    begin_copying(run);
    downloads_.push_back({memory_.data(run.begin), reinterpret_cast<std::byte*>(run.begin), run.size()});
    return;
  }
  for (const Run& piece : pieces_of(run, kPieceBytes)) {
    std::byte* staged = stage(piece.size() * (needs_twin(run) ? 2 : 1));
    begin_copying(piece);
    downloads_.push_back({memory_.data(piece.begin), staged, piece.size()});
    if (needs_twin(run)) downloads_.push_back({memory_.twin(piece.begin), staged + piece.size(), piece.size()});
    arrivals_.push_back({piece, staged, needs_twin(run) ? staged + piece.size() : nullptr});
  }
}

void Lane::download_changes(const Run& run, const std::byte* before) {
  measured.bytes_from_device += run.size();
  std::byte* staged = stage(run.size());
  begin_copying(run);
  downloads_.push_back({memory_.data(run.begin), staged, run.size()});
  arrivals_.push_back({run, staged, before});
}

void Lane::launch(KernelCall& call) {
  is_idle_ = false;
  start_copies();
  call.start(*stream_, Timing::events);
  if (copying_) stream_->wait_for_start();
  end_copying();
}

Outcome Lane::await_kernel(const KernelCall& call) {
  Outcome outcome = call.finish(*stream_);
  const Clock::time_point end = Clock::now();
  const std::chrono::nanoseconds time(stream_->kernel_ns());
  measured.kernel_ns += time.count();
  base::record({base::Activity::gpu_kernel, end - time, end, 0});
  staged_bytes_ = 0;
  is_idle_ = true;
  return outcome;
}

void Lane::finish() {
  start_copies();
  if (!std::exchange(is_idle_, true)) stream_->wait();
  for (const Arrival& arrival : arrivals_) touch_heap([&] { write_back(arrival.run, arrival.staged, arrival.before); });
  arrivals_.clear();
  staged_bytes_ = 0;
  end_copying();
}

}  // namespace cojvm::gpu
