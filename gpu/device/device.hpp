#pragma once

// The little that the back end asks of a GPU. An operation that fails throws DeviceError.

#include <memory>
#include <span>

#include "dsm/node.hpp"
#include "gpu/device/log_format.hpp"
#include "gpu/kernel/entry_points.hpp"

namespace cojvm::gpu {

/// Never dereferenced on the host.
enum class DevicePtr : std::uint64_t {};
constexpr DevicePtr operator+(DevicePtr base, std::uint64_t bytes) { return DevicePtr{raw(base) + bytes}; }

struct DeviceError {
  std::string message;
};

struct HostCopy {
  DevicePtr device;
  std::byte* host;  ///< Pinned.
  std::size_t bytes;
};

struct DeviceCopy {
  DevicePtr to;
  DevicePtr from;
  std::size_t bytes;
};

struct Grid {
  std::array<unsigned, 3> blocks{1, 1, 1};
  std::array<unsigned, 3> threads{1, 1, 1};

  std::size_t block_count() const { return std::size_t{blocks[0]} * blocks[1] * blocks[2]; }
};

/// A log of additions that a kernel has written, with room for sorting it. It is not empty.
struct WrittenLog {
  DevicePtr entries;
  DevicePtr spare_entries;
  DevicePtr tables;
  std::uint64_t count;
  std::uint64_t lowest_place;
  std::uint64_t iteration_bits;
  unsigned key_bits;
};

inline constexpr std::size_t kStagingBytes = std::size_t{8} << 20;

enum class Timing : std::uint8_t { none, events };

/// Operations that run in order, and independently of other streams'. For one thread at a time.
class Stream {
 public:
  virtual ~Stream() = default;

  /// Pinned host memory: kStagingBytes, and then kResultBytes.
  virtual std::byte* staging() = 0;
  std::byte* results() { return staging() + kStagingBytes; }
  virtual DevicePtr results_on_device() = 0;
  /// Device memory for a kernel's failure words.
  virtual DevicePtr scratch() = 0;
  bool has_blank_failures = false;
  /// Device memory for a kernel's bins, whose first bytes are zero for what follows on the stream.
  virtual DevicePtr blank_bins(std::size_t bytes) = 0;

  /// The copies of one call run in any order. A single one takes no kernel.
  virtual void upload(std::span<const HostCopy> copies) = 0;
  virtual void download(std::span<const HostCopy> copies) = 0;
  virtual void copy(std::span<const DeviceCopy> copies) = 0;
  /// Each parameter lies in the low bytes of its word.
  virtual void launch(void* kernel, const Grid& grid, std::span<std::uint64_t> parameters, Timing timing) = 0;
  /// Makes the log's additions, in the order of their keys.
  virtual void add_up(const WrittenLog& log) = 0;
  /// For all that came before the last launch, which was timed.
  virtual void wait_for_start() = 0;
  virtual void wait() = 0;
  /// Of the last launch, which was timed, after `wait`.
  virtual std::uint64_t kernel_ns() = 0;
};

struct SourceKernel {
  void* entry;
  std::vector<std::size_t> parameter_bytes;
};

struct BadSource {
  std::string log;
};

class Device {
 public:
  virtual ~Device() = default;

  virtual Backend backend() const = 0;
  /// The memory that this node may fill.
  virtual std::uint64_t capacity() const = 0;
  /// How many nodes use it.
  virtual unsigned sharers() const = 0;
  /// The node's next device, or null. Throws NoDevice.
  virtual std::unique_ptr<Device> open_next() const = 0;

  /// Addresses without memory. Throws NoDevice.
  virtual DevicePtr reserve(std::uint64_t bytes) = 0;
  /// The size is a multiple of kMappingGranule. False if the device is full.
  virtual bool map(DevicePtr address, std::size_t bytes) = 0;
  virtual void unmap(DevicePtr address, std::size_t bytes) = 0;

  virtual std::unique_ptr<Stream> new_stream() = 0;
  virtual CompiledKernel compile(const KernelCode& code, const Flavour& flavour) = 0;
  /// Loads a user's CUDA C++. Throws BadSource, or NoDevice if it cannot be compiled here at all.
  virtual SourceKernel compile_source(const std::string& source, const std::string& name) = 0;

  /// Lets copies use whole pages of the heap as they lie. They must be writable now. False if the system refuses.
  virtual bool pin(dsm::AddressRange pages) = 0;
  virtual void unpin(dsm::AddressRange pages) = 0;
};

inline constexpr std::size_t kMappingGranule = std::size_t{2} << 20;

struct NoDevice {
  std::string reason;
};

/// The bitcode of NVIDIA's maths library; empty in a build without the CUDA Toolkit.
std::string_view libdevice();

/// The node's first device. Throws NoDevice.
std::unique_ptr<Device> open_cuda_device();
/// Runs kernels on the CPU, in memory of its own that starts out as garbage. For tests on machines without a GPU.
std::unique_ptr<Device> open_simulated_device();

}  // namespace cojvm::gpu
