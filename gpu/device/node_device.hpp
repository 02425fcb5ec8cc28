#pragma once

#include "gpu/device/pinned_arrays.hpp"
#include "gpu/device/residency.hpp"

namespace cojvm::gpu {

/// A node's GPU, with all that its launches share.
struct NodeDevice {
  explicit NodeDevice(std::unique_ptr<Device> opened);

  /// After an error: sets `is_lost` if the device no longer does anything.
  void test_health();

  const std::unique_ptr<Device> device;
  const unsigned copying_threads;
  DeviceMemory memory;
  StreamPool streams;
  // Each of these may be null.
  std::unique_ptr<Residency> residency;
  std::unique_ptr<PinnedArrays> pinned_arrays;
  /// Also set by any error after a kernel has started, since the device's memory is then not to be trusted.
  std::atomic<bool> is_lost{false};
};

/// Opens this node's device, once. Gives the reason if it has none, and else nothing.
std::string start_device(vm::JavaThread& thread);
/// Null until `start_device` has succeeded.
NodeDevice* node_device();

/// For every collection.
void forget_dead_arrays(const heap::LivenessTest& is_live);

}  // namespace cojvm::gpu
