#pragma once

#include <condition_variable>
#include <list>
#include <map>
#include <mutex>

#include "dsm/node.hpp"
#include "gpu/device/device.hpp"
#include "gpu/device/watched_pages.hpp"

namespace cojvm::gpu {

/// A sparse mirror of the heap on the device, at a fixed offset, so that objects and aliases need no marshalling. A
/// second mirror holds twins. Memory is mapped in chunks, which stay until their room is needed.
///
/// All of this may block, and none of it touches the heap.
class DeviceMemory {
 public:
  DeviceMemory(Device& device, dsm::Node& node, std::uint64_t capacity);

  std::uint64_t offset() const { return raw(base_) - heap_.begin; }
  DevicePtr data(std::uintptr_t address) const { return DevicePtr{address + offset()}; }
  DevicePtr twin(std::uintptr_t address) const { return data(address) + heap_.size(); }

  /// With several nodes, what the device still has of the heap; else null.
  WatchedPages* watched_pages() const { return watched_pages_.get(); }

  std::size_t chunk_bytes() const { return chunk_bytes_; }
  /// For claims. It falls when the device turns out to have less memory than it had.
  std::size_t chunk_limit() const { return mapping_limit_ - std::min<std::size_t>(mapping_limit_, set_aside_); }
  /// Lets later launches find out whether the memory has come back.
  void restore_limit() { mapping_limit_ = capacity_chunks_; }
  /// Sorted numbers of the chunks under the runs, and under the twins of those that need one.
  std::vector<std::size_t> chunks_of(std::span<const Run> runs) const;

  /// Keeps chunks mapped. Their number must be covered by a Claim, or by `set_aside`. Throws DeviceError.
  class Pin {
   public:
    Pin(DeviceMemory& memory, const std::vector<std::size_t>& chunks);
    ~Pin();
    Pin(const Pin&) = delete;
    Pin& operator=(const Pin&) = delete;

   private:
    /// Once this has run, the destructor does too, should mapping throw.
    explicit Pin(DeviceMemory& memory) : memory_(memory) {}

    DeviceMemory& memory_;
    std::vector<std::size_t> chunks_;
  };

  /// A launch's right to pin so many chunks, and to use some runs. Waits for the launches that leave no room, that
  /// write what it uses or use what it writes, or whose older copy of a run could arrive after its own.
  class Claim {
   public:
    Claim(DeviceMemory& memory, std::vector<Run> runs, std::size_t chunks);
    ~Claim();
    Claim(const Claim&) = delete;
    Claim& operator=(const Claim&) = delete;

    void end_uploads();

   private:
    bool conflicts_with(const Claim& other) const;

    DeviceMemory& memory_;
    std::vector<Run> runs_;
    std::size_t chunks_;
    bool is_uploading_ = true;
  };

  /// Takes chunks out of the limit for claims, unless that would leave less than half or break a claim.
  bool set_aside(std::size_t chunks);
  void put_back(std::size_t chunks);

 private:
  struct Chunk {
    unsigned pins = 0;
    std::uint64_t last_use = 0;
  };

  DevicePtr address_of(std::size_t chunk) const { return base_ + chunk * chunk_bytes_; }
  std::size_t chunk_at(std::uintptr_t address) const { return (address - heap_.begin) / chunk_bytes_; }
  void map(std::size_t chunk);
  bool unmap_oldest();

  Device& device_;
  const dsm::AddressRange heap_;
  const DevicePtr base_;
  const std::size_t chunk_bytes_;
  const std::size_t capacity_chunks_;
  std::atomic<std::size_t> mapping_limit_;
  std::atomic<std::size_t> set_aside_{0};
  const std::unique_ptr<WatchedPages> watched_pages_;

  std::mutex mutex_;
  std::condition_variable claims_changed_;
  std::map<std::size_t, Chunk> mapped_;
  std::uint64_t clock_ = 0;
  std::list<const Claim*> claims_;
  std::size_t claimed_chunks_ = 0;
};

inline bool needs_upload(const Run& run) { return run.is_read || !run.is_overwritten; }
/// A run that the kernel may write, but perhaps not all of, is compared with a copy of how it arrived.
inline bool needs_twin(const Run& run) { return run.is_written && !run.is_overwritten; }

}  // namespace cojvm::gpu
