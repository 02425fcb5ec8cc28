#pragma once

// The little that the back end asks of a GPU. An operation that fails stops the node with the driver's message.

#include <memory>
#include <span>

#include "gpu/job.hpp"

namespace cojvm::gpu {

/// Never dereferenced on the host.
enum class DevicePtr : std::uint64_t {};
constexpr DevicePtr operator+(DevicePtr base, std::uint64_t bytes) { return DevicePtr{raw(base) + bytes}; }

struct Grid {
  std::array<unsigned, 3> blocks{1, 1, 1};
  std::array<unsigned, 3> threads{1, 1, 1};

  std::size_t block_count() const { return std::size_t{blocks[0]} * blocks[1] * blocks[2]; }
};

inline constexpr std::size_t kStagingBytes = std::size_t{8} << 20;
inline constexpr std::size_t kScratchBytes = std::size_t{256} << 10;

/// Operations that run in order, and independently of other streams'. For one thread at a time.
class Stream {
 public:
  virtual ~Stream() = default;

  /// Pinned host memory, the only kind that the copies below accept. It has kStagingBytes, and then kScratchBytes.
  virtual std::byte* staging() = 0;
  /// kScratchBytes of device memory.
  virtual DevicePtr scratch() = 0;

  virtual void upload(DevicePtr to, const std::byte* from, std::size_t bytes) = 0;
  virtual void download(std::byte* to, DevicePtr from, std::size_t bytes) = 0;
  virtual void copy(DevicePtr to, DevicePtr from, std::size_t bytes) = 0;
  virtual void launch(void* kernel, const Grid& grid, std::span<std::uint64_t> parameters) = 0;
  virtual void wait() = 0;
  /// Of the last launch, after `wait`.
  virtual std::uint64_t kernel_ns() = 0;
};

class Device {
 public:
  virtual ~Device() = default;

  virtual Backend backend() const = 0;
  /// The memory that this node may fill.
  virtual std::uint64_t capacity() const = 0;
  /// How many blocks keep it busy; one if an entry point runs all its iterations as one block.
  virtual unsigned useful_blocks() const = 0;

  /// Addresses without memory. Throws NoDevice.
  virtual DevicePtr reserve(std::uint64_t bytes) = 0;
  /// The size is a multiple of kMappingGranule. False if the device is full.
  virtual bool map(DevicePtr address, std::size_t bytes) = 0;
  virtual void unmap(DevicePtr address, std::size_t bytes) = 0;

  virtual std::unique_ptr<Stream> new_stream() = 0;
  virtual void* compile(const KernelCode& code, bool is_proven) = 0;
};

inline constexpr std::size_t kMappingGranule = std::size_t{2} << 20;

struct NoDevice {
  std::string reason;
};

/// The bitcode of NVIDIA's maths library; empty in a build without the CUDA Toolkit.
std::string_view libdevice();

/// Throws NoDevice.
std::unique_ptr<Device> open_cuda_device();
/// Runs kernels on the CPU, in memory of its own that starts out as garbage. For tests on machines without a GPU.
std::unique_ptr<Device> open_simulated_device();

}  // namespace cojvm::gpu
