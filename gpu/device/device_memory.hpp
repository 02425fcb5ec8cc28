#pragma once

#include <condition_variable>
#include <list>
#include <map>
#include <mutex>

#include "dsm/node.hpp"
#include "gpu/device/device.hpp"

namespace cojvm::gpu {

/// A sparse mirror of the heap on the device, at a fixed offset, so that objects and aliases need no marshalling. A
/// second mirror holds twins. Memory is mapped in chunks, which stay until their room is needed.
///
/// All of this may block, and none of it touches the heap.
class DeviceMemory {
 public:
  DeviceMemory(Device& device, dsm::AddressRange heap, std::uint64_t capacity);

  std::uint64_t offset() const { return raw(base_) - heap_.begin; }
  DevicePtr data(std::uintptr_t address) const { return DevicePtr{address + offset()}; }
  DevicePtr twin(std::uintptr_t address) const { return data(address) + heap_.size(); }

  std::size_t chunk_bytes() const { return chunk_bytes_; }
  std::size_t chunk_limit() const { return chunk_limit_; }
  /// Sorted numbers of the chunks under the runs, and under the twins of those that need one.
  std::vector<std::size_t> chunks_of(std::span<const Run> runs) const;

  /// Keeps chunks mapped. Their number must be covered by a Claim, or by `set_aside`.
  class Pin {
   public:
    Pin(DeviceMemory& memory, std::vector<std::size_t> chunks);
    ~Pin();
    Pin(const Pin&) = delete;
    Pin& operator=(const Pin&) = delete;

   private:
    DeviceMemory& memory_;
    std::vector<std::size_t> chunks_;
  };

  /// A launch's right to pin so many chunks, and to use some runs. Waits for the launches that leave no room, or that
  /// write what it uses or use what it writes.
  class Claim {
   public:
    Claim(DeviceMemory& memory, std::vector<Run> runs, std::size_t chunks);
    ~Claim();
    Claim(const Claim&) = delete;
    Claim& operator=(const Claim&) = delete;

   private:
    bool conflicts_with(const Claim& other) const;

    DeviceMemory& memory_;
    std::vector<Run> runs_;
    std::size_t chunks_;
  };

  /// Takes chunks out of the limit for claims, for good. Call before the first claim.
  void set_aside(std::size_t chunks) { chunk_limit_ -= chunks; }

 private:
  struct Chunk {
    unsigned pins = 0;
    std::uint64_t last_use = 0;
  };

  DevicePtr address_of(std::size_t chunk) const { return base_ + chunk * chunk_bytes_; }
  void map(std::size_t chunk);
  bool unmap_oldest();

  Device& device_;
  const dsm::AddressRange heap_;
  const DevicePtr base_;
  const std::size_t chunk_bytes_;
  const std::size_t mapping_limit_;
  std::size_t chunk_limit_;

  std::mutex mutex_;
  std::condition_variable claim_ended_;
  std::map<std::size_t, Chunk> mapped_;
  std::uint64_t clock_ = 0;
  std::list<const Claim*> claims_;
  std::size_t claimed_chunks_ = 0;
};

/// A run that the kernel may write, but perhaps not all of, is compared with a copy of how it arrived.
inline bool needs_twin(const Run& run) { return run.is_written && !run.is_overwritten; }

}  // namespace cojvm::gpu
