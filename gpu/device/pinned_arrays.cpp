#include "gpu/device/pinned_arrays.hpp"

#include "base/counters.hpp"
#include "base/host_limits.hpp"

namespace cojvm::gpu {
namespace {

base::Counter bytes_pinned("gpu_bytes_pinned");

/// Pinning costs about what it saves in so many trips.
constexpr std::size_t kTripsBeforePinning = 2;
/// The system cannot swap out what is pinned.
constexpr std::size_t kShareOfMemory = 4;

}  // namespace

PinnedArrays::PinnedArrays(Device& device, dsm::DevicePages& pages)
    : device_(device), pages_(pages), spare_bytes_(base::usable_memory_bytes() / kShareOfMemory) {}

bool PinnedArrays::note_trip(const Window& window, std::size_t bytes) {
  const std::size_t array_bytes = window.length * window.kind.width;
  const std::size_t size = window.pages().size();
  std::unique_lock lock(mutex_);
  Array& array = arrays_.try_emplace(window.array, Array{window.pages()}).first->second;
  // The ends of an array often stay at home.
  const bool has_paid = array.travelled_bytes + array_bytes / 2 >= kTripsBeforePinning * array_bytes;
  array.travelled_bytes += bytes;
  if (array.state != State::counting || !has_paid || size > spare_bytes_) return array.state == State::pinned;

  array.state = State::pinning;
  spare_bytes_ -= size;
  lock.unlock();
  pages_.with_residency([&](hlrc::Residency& residency) { residency.take_back(dsm::pages_of(array.pages)); });
  const bool is_pinned = device_.pin(array.pages);
  lock.lock();
  array.state = is_pinned ? State::pinned : State::refused;
  if (is_pinned) bytes_pinned.add(size);
  if (!is_pinned) spare_bytes_ += size;
  return is_pinned;
}

void PinnedArrays::forget_dead(const heap::LivenessTest& is_live) {
  const std::lock_guard lock(mutex_);
  std::erase_if(arrays_, [&](const auto& entry) {
    const auto& [address, array] = entry;
    if (is_live({address, address + heap::kHeaderBytes})) return false;
    if (array.state == State::pinned) {
      device_.unpin(array.pages);
      spare_bytes_ += array.pages.size();
    }
    return true;
  });
}

}  // namespace cojvm::gpu
