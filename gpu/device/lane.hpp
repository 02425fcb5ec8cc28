#pragma once

#include <functional>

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

/// One thread's traffic between the heap and the device. The device only ever sees the staging buffer, so heap pages
/// fault in as they do for Java code. The thread must be blocked.
class Lane {
 public:
  Lane(vm::JavaThread& thread, StreamPool& streams, const DeviceMemory& memory)
      : thread_(thread), stream_(streams.take()), memory_(memory) {}

  /// Sends what the kernel may read, and makes the twin.
  void upload(const Run& run);
  /// Brings back what the kernel wrote, and nothing else. The heap has it after `finish`.
  void download(const Run& run);
  /// Gives the entry point's results, which are there after `wait`. `parameters` lack only their address.
  std::span<const std::uint64_t> launch(void* kernel, const Grid& grid, std::span<std::uint64_t> parameters,
                                        std::size_t result_words);
  void wait() { stream_->wait(); }
  void finish();

  Measurements measured;

 private:
  struct Arrival {
    Run run;
    const std::byte* staged;
  };

  std::byte* stage(std::size_t bytes);
  void touch_heap(const std::function<void()>& action);

  vm::JavaThread& thread_;
  StreamPool::Lease stream_;
  const DeviceMemory& memory_;
  std::size_t staged_bytes_ = 0;
  std::vector<Arrival> arrivals_;
  bool has_launched_ = false;
};

/// Cuts a run into pieces of at most `bytes`, a multiple of every width.
std::vector<Run> pieces_of(const Run& run, std::size_t bytes);

}  // namespace cojvm::gpu
