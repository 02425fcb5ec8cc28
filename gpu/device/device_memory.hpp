#pragma once

#include <condition_variable>
#include <functional>
#include <map>
#include <mutex>

#include "gpu/device/device.hpp"

namespace cojvm::gpu {

/// A sparse mirror of the heap on the device, at a fixed offset, so that objects and aliases need no marshalling. A
/// second mirror holds twins, and a log of additions follows. Memory is mapped in chunks, which stay until their room
/// is needed.
///
/// All of this may block, and none of it touches the heap.
class DeviceMemory {
 public:
  /// Gets what is in a part of the heap's mirror to safety, before that is unmapped.
  using Evacuation = std::function<void(dsm::AddressRange)>;

  DeviceMemory(Device& device, dsm::AddressRange heap, std::uint64_t capacity, Evacuation evacuate);

  std::uint64_t offset() const { return raw(base_) - heap_.begin; }
  DevicePtr data(std::uintptr_t address) const { return DevicePtr{address + offset()}; }
  DevicePtr twin(std::uintptr_t address) const { return data(address) + heap_.size(); }
  DevicePtr log() const { return base_ + 2 * heap_.size(); }
  std::uint64_t log_bytes() const { return capacity_chunks_ * chunk_bytes_; }

  std::size_t chunk_bytes() const { return chunk_bytes_; }
  /// For claims. It falls when the device turns out to have less memory than it had.
  std::size_t chunk_limit() const { return mapping_limit_; }
  /// Lets later launches find out whether the memory has come back.
  void restore_limit() { mapping_limit_ = capacity_chunks_; }
  /// Sorted numbers of the chunks under the runs, the twins of those that need one, and the pages.
  std::vector<std::size_t> chunks_of(std::span<const Run> runs, std::span<const hlrc::PageRun> pages = {}) const;
  /// Those under the log's first bytes. Their numbers are above all others.
  std::vector<std::size_t> chunks_of_log(std::uint64_t bytes) const;

  /// Keeps chunks mapped. Unless a Claim covers their number, there may be no room. Throws DeviceError.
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

  /// A launch's right to pin so many chunks, and to use some pages. Waits for the launches that leave no room, that
  /// write what it uses or use what it writes, or whose older copy of a page could arrive after its own.
  class Claim {
   public:
    /// Both lists are sorted, and the first includes the second.
    Claim(DeviceMemory& memory, std::vector<hlrc::PageRun> used, std::vector<hlrc::PageRun> written,
          std::size_t chunks);
    ~Claim();
    Claim(const Claim&) = delete;
    Claim& operator=(const Claim&) = delete;

    void end_uploads();

   private:
    bool conflicts_with(const Claim& other) const;

    DeviceMemory& memory_;
    std::vector<hlrc::PageRun> used_;
    std::vector<hlrc::PageRun> written_;
    std::size_t chunks_;
    bool is_uploading_ = true;
  };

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
  const std::size_t chunk_bytes_;
  const std::size_t capacity_chunks_;
  const DevicePtr base_;
  std::atomic<std::size_t> mapping_limit_;
  const Evacuation evacuate_;

  std::mutex mutex_;
  std::condition_variable claims_changed_;
  std::map<std::size_t, Chunk> mapped_;
  std::uint64_t clock_ = 0;
  std::vector<const Claim*> claims_;
  std::size_t claimed_chunks_ = 0;
};

inline bool needs_upload(const Run& run) { return run.is_read || !run.is_overwritten; }
/// A run that the kernel may write, but perhaps not all of, is compared with a copy of how it arrived.
inline bool needs_twin(const Run& run) { return run.is_written && !run.is_overwritten; }

}  // namespace cojvm::gpu
