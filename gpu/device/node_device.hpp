#pragma once

#include "gpu/device/array_routes.hpp"
#include "gpu/device/lane.hpp"
#include "gpu/device/pinned_arrays.hpp"

namespace cojvm::gpu {

/// One of a node's GPUs, with all that its launches share.
struct NodeDevice {
  /// It is one of `count`.
  NodeDevice(std::unique_ptr<Device> opened, hlrc::DeviceId number, unsigned count);

  /// After an error: sets `is_lost` if the device no longer does anything.
  void test_health();

  const hlrc::DeviceId id;
  const std::unique_ptr<Device> device;
  dsm::DevicePages& pages;
  const unsigned copying_threads;
  DeviceMemory memory;
  StreamPool streams;
  KernelQueue queue;
  /// For what the host takes back, under the lock of the pages.
  const std::unique_ptr<Stream> way_back;
  ArrayRoutes routes;
  /// Null unless this is the cluster's only device.
  std::unique_ptr<PinnedArrays> pinned_arrays;
  /// Held by the launch that uses the log of additions.
  std::mutex log_mutex;
  /// While one runs, a short kernel may have to wait long, and so is not left in the queue.
  std::atomic<unsigned> long_kernels{0};
  /// Also set by any error after a kernel has started, since the device's memory is then not to be trusted.
  std::atomic<bool> is_lost{false};
};

/// Opens this node's devices, once. Gives the reason if it has none, and else nothing.
std::string start_devices(vm::JavaThread& thread);
/// Does that on a thread of its own, if there may be any.
void begin_starting_devices();
/// Waits for the start, if there may be any.
bool has_own_device(vm::JavaThread& thread);
/// None until a start has succeeded.
std::span<const std::unique_ptr<NodeDevice>> node_devices();

/// The nanoseconds that the host has spent on taking pages back since the last call.
std::uint64_t take_time_of_returns();

/// For every collection.
void forget_dead_arrays(const heap::LivenessTest& is_live);

}  // namespace cojvm::gpu
