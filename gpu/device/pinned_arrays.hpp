#pragma once

#include <map>
#include <mutex>

#include "dsm/device_pages.hpp"
#include "gpu/device/device.hpp"
#include "heap/heap.hpp"

namespace cojvm::gpu {

/// Pins the large arrays that keep travelling where they lie, so that they need no staging. An array stays pinned until
/// it dies.
///
/// This is only for a single device on a single node: its copies pass by page protection, so others would miss them.
class PinnedArrays {
 public:
  PinnedArrays(Device& device, dsm::DevicePages& pages);

  /// Notes that so many bytes of the array are about to travel. True if it is pinned.
  bool note_trip(const Window& window, std::size_t bytes);
  /// During a collection, before the memory is freed.
  void forget_dead(const heap::LivenessTest& is_live);

 private:
  enum class State : std::uint8_t { counting, pinning, pinned, refused };
  struct Array {
    dsm::AddressRange pages;
    std::size_t travelled_bytes = 0;
    State state = State::counting;
  };

  Device& device_;
  dsm::DevicePages& pages_;
  std::mutex mutex_;
  std::map<std::uintptr_t, Array> arrays_;
  std::size_t spare_bytes_;
};

}  // namespace cojvm::gpu
