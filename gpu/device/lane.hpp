#pragma once

#include <functional>

#include "base/activity.hpp"
#include "gpu/device/device_memory.hpp"
#include "vm/runtime/java_thread.hpp"

namespace cojvm::gpu {

/// Streams with their pinned staging buffers. Pinning is slow, so they are made ahead of need and kept.
class StreamPool {
 public:
  StreamPool(Device& device, unsigned prepared);

  using Lease = std::unique_ptr<Stream, std::function<void(Stream*)>>;
  /// Makes another if all are in use.
  Lease take();

 private:
  Device& device_;
  std::mutex mutex_;
  std::vector<std::unique_ptr<Stream>> idle_;
};

/// One launch.
struct KernelCall {
  void* entry;
  Grid grid;
  std::vector<std::uint64_t> parameters;
  /// Unless this is zero, the parameters are an entry point's, and lack only the address of its results.
  std::size_t result_words = 0;
  bool may_fail = false;
};

/// One thread's traffic between the heap and the device. But for pinned runs, the device only ever sees the staging
/// buffer, so heap pages fault in as they do for Java code. The thread must be blocked.
class Lane {
 public:
  Lane(vm::JavaThread& thread, StreamPool& streams, const DeviceMemory& memory)
      : thread_(thread), stream_(streams.take()), memory_(memory) {}
  ~Lane();
  Lane(const Lane&) = delete;
  Lane& operator=(const Lane&) = delete;

  /// Sends what the kernel may read, and makes the twin.
  void upload(const Run& run);
  /// Returns once the uploads have arrived and the kernel is under way.
  void launch(KernelCall& call);
  /// Gives the entry point's results. Nothing is queued behind a running kernel, because streams share the device's
  /// queues, and a copy that waits in one holds up other threads' copies.
  std::vector<std::uint64_t> await_kernel(const KernelCall& call);
  /// Brings back what the kernel wrote, and nothing else. The heap has it after `finish`.
  void download(const Run& run);
  void finish();

  Measurements measured;

 private:
  using Clock = base::Episode::Clock;
  struct Arrival {
    Run run;
    const std::byte* staged;
  };

  std::byte* stage(std::size_t bytes);
  std::byte* staged_results() { return stream_->staging() + kStagingBytes; }
  void touch_heap(const std::function<void()>& action);
  void upload_staged(const Run& piece);
  void start_copies();
  void begin_copying(const Run& run);
  void end_copying();

  vm::JavaThread& thread_;
  StreamPool::Lease stream_;
  const DeviceMemory& memory_;
  std::size_t staged_bytes_ = 0;
  std::vector<Arrival> arrivals_;
  std::optional<base::Episode> copying_;
  bool is_idle_ = true;

  // Small copies wait here to be started as one.
  std::vector<HostCopy> uploads_;
  std::vector<DeviceCopy> twins_;
  std::vector<HostCopy> downloads_;
  std::size_t waiting_bytes_ = 0;
};

/// Cuts a run at the multiples of `bytes`, which is whole pages.
std::vector<Run> pieces_of(const Run& run, std::size_t bytes);

}  // namespace cojvm::gpu
