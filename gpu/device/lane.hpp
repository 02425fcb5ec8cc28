#pragma once

#include <functional>

#include "base/activity.hpp"
#include "dsm/device_pages.hpp"
#include "gpu/device/device_memory.hpp"
#include "gpu/device/kernel_call.hpp"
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
  /// Sends those of the pages that the device lacks, and lets it keep them.
  void upload_to_stay(dsm::DevicePages& pages, hlrc::DeviceId device, std::span<const hlrc::PageRun> runs);
  void make_twin(const Run& run);
  /// Returns once the uploads have arrived and the kernel is under way.
  void launch(KernelCall& call);
  /// Nothing is queued behind a running kernel, because streams share the device's
  /// queues, and a copy that waits in one holds up other threads' copies.
  Outcome await_kernel(const KernelCall& call);
  /// Brings back what the kernel wrote, and nothing else. The heap has it after `finish`.
  void download(const Run& run);
  /// The same for what it wrote after the run was as in `before`, which must last until then.
  void download_changes(const Run& run, const std::byte* before);
  void finish();
  /// Finishes, and lends the stream with its staging buffer.
  Stream& idle_stream() {
    finish();
    return *stream_;
  }

  Measurements measured;

 private:
  using Clock = base::Episode::Clock;
  struct Arrival {
    Run run;
    const std::byte* staged;
    const std::byte* before;  ///< Null if all of it was written.
  };

  std::byte* stage(std::size_t bytes);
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
