#include "gpu/device/lane.hpp"

#include <algorithm>

#include "gpu/kernel/entry_points.hpp"
#include "vm/vm.hpp"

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

void write_back(const Run& run, const std::byte* staged) {
  auto* heap = reinterpret_cast<std::byte*>(run.begin);
  if (!needs_twin(run)) {
    std::memcpy(heap, staged, run.size());
    return;
  }
  const auto store = run.width == 1   ? store_changes<std::uint8_t>
                     : run.width == 2 ? store_changes<std::uint16_t>
                     : run.width == 4 ? store_changes<std::uint32_t>
                                      : store_changes<std::uint64_t>;
  store(heap, staged, staged + run.size(), run.size());
}

}  // namespace

std::vector<Run> pieces_of(const Run& run, std::size_t bytes) {
  std::vector<Run> pieces;
  for (std::uintptr_t begin = run.begin; begin < run.end; begin += bytes) {
    Run& piece = pieces.emplace_back(run);
    piece.begin = begin;
    piece.end = std::min(run.end, begin + bytes);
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

/// With several nodes a collection must not find faults in progress. A single node's has nothing against these
/// accesses, and Residency counts on there being no safepoint.
void Lane::touch_heap(const std::function<void()>& action) {
  const Stopwatch watch;
  vm::the_vm.is_distributed ? thread_.running(action) : action();
  measured.copy_ns += watch.elapsed();
}

std::byte* Lane::stage(std::size_t bytes) {
  if (staged_bytes_ + bytes > kStagingBytes) finish();
  std::byte* place = stream_->staging() + staged_bytes_;
  staged_bytes_ += divide_up(bytes, kStagingAlignment) * kStagingAlignment;
  return place;
}

void Lane::upload(const Run& run) {
  if (run.is_overwritten && !run.is_read) return;
  for (const Run& piece : pieces_of(run, kPieceBytes)) {
    std::byte* staged = stage(piece.size());
    touch_heap([&] { std::memcpy(staged, reinterpret_cast<const void*>(piece.begin), piece.size()); });
    stream_->upload(memory_.data(piece.begin), staged, piece.size());
  }
  if (needs_twin(run) && run.size() != 0) stream_->copy(memory_.twin(run.begin), memory_.data(run.begin), run.size());
  measured.bytes_to_device += run.size();
}

void Lane::download(const Run& run) {
  if (!run.is_written) return;
  for (const Run& piece : pieces_of(run, kPieceBytes)) {
    const std::size_t bytes = piece.size() * (needs_twin(run) ? 2 : 1);
    std::byte* staged = stage(bytes);
    stream_->download(staged, memory_.data(piece.begin), piece.size());
    if (needs_twin(run)) stream_->download(staged + piece.size(), memory_.twin(piece.begin), piece.size());
    arrivals_.push_back({piece, staged});
    measured.bytes_from_device += bytes;
  }
}

std::span<const std::uint64_t> Lane::launch(void* kernel, const Grid& grid, std::span<std::uint64_t> parameters,
                                            std::size_t result_words) {
  COJVM_CHECK(result_words * sizeof(std::uint64_t) <= kScratchBytes, "{} words of results", result_words);
  std::byte* staged = stream_->staging() + kStagingBytes;
  const std::span results(reinterpret_cast<std::uint64_t*>(staged), std::max<std::size_t>(result_words, kFailureWords));
  std::ranges::fill(results.first(kFailureWords), kNoFailure);
  parameters[kResults] = raw(stream_->scratch());
  if (result_words != 0) stream_->upload(stream_->scratch(), staged, kFailureWords * sizeof(std::uint64_t));
  stream_->launch(kernel, grid, parameters);
  if (result_words != 0) stream_->download(staged, stream_->scratch(), results.size_bytes());
  has_launched_ = true;
  return results;
}

void Lane::finish() {
  wait();
  if (std::exchange(has_launched_, false)) measured.kernel_ns += stream_->kernel_ns();
  for (const Arrival& arrival : arrivals_) touch_heap([&] { write_back(arrival.run, arrival.staged); });
  arrivals_.clear();
  staged_bytes_ = 0;
}

}  // namespace cojvm::gpu
