#pragma once

// Large arrays stay on the device between regions, for as long as the host leaves them alone. Page protection tells
// when it does not. Each block of such an array is in one of these states:
//
//     state      newest bytes   the host may       a fault makes it
//     absent     host           read and write
//     shared     both           read               absent
//     modified   device         nothing            shared, once the kernels that write it have ended
//
// An array comes to stay at its second region, if the host has not touched a watched block since the first. It leaves
// when the host has taken back most of it between two regions, or when it dies.
//
// The heap gives the header the end of another page, so the host can always read an array's length.
//
// This is only for a single node, since otherwise the page protocol owns the protection. A faulting thread cannot
// reach a safepoint, so nothing that it may wait for does either.

#include "dsm/fault_handler.hpp"
#include "gpu/device/lane.hpp"

namespace cojvm::gpu {

class Residency {
 public:
  /// Null if the system does not let a process write to its own protected pages.
  static std::unique_ptr<Residency> create(DeviceMemory& memory, StreamPool& streams);
  Residency(DeviceMemory& memory, StreamPool& streams, int own_memory_file);

  /// A launch's use of an array, which fixes whether the array is resident until it ends.
  class Use {
   public:
    Use(Residency& residency, const Window& window);
    ~Use();
    Use(const Use&) = delete;
    Use& operator=(const Use&) = delete;

    bool is_resident() const { return resident_.size() != 0; }
    /// A run of a resident array, widened to whole blocks.
    Run resident_part(const Run& run) const;

   private:
    Residency& residency_;
    std::uintptr_t array_;
    bool is_written_;
    dsm::AddressRange resident_;
  };

  /// The blocks of a resident part that the device lacks.
  std::vector<Run> absent_blocks(const Run& part);

  /// Brings a resident part to the device, and keeps the host away from it if it is written.
  class Hold {
   public:
    Hold(Residency& residency, Lane& lane, const Run& part);
    ~Hold();
    Hold(const Hold&) = delete;
    Hold& operator=(const Hold&) = delete;

   private:
    /// Once this has run, the destructor does too, should an upload throw.
    Hold(Residency& residency, std::uintptr_t begin) : residency_(residency), written_{begin, begin} {}

    Residency& residency_;
    dsm::AddressRange written_;
  };

  /// During a collection.
  void forget_dead(const heap::LivenessTest& is_live);

 private:
  enum class State : std::uint8_t { absent, watched, shared, modified };
  struct Block {
    State state = State::absent;
    bool is_moving = false;
    unsigned writers = 0;
  };
  struct Array {
    dsm::AddressRange pages;  ///< Of the elements.
    std::vector<Block> blocks;
    std::unique_ptr<DeviceMemory::Pin> pin;  ///< While it is resident.
    std::size_t chunks = 0;
    unsigned users = 0;
    bool is_leaving = false;
    std::size_t taken_back = 0;  ///< Blocks, since the last use.

    std::size_t block_at(std::uintptr_t address) const;
    Run run_of(std::size_t block) const;
  };
  using Lock = std::unique_lock<std::mutex>;

  Array* array_at(std::uintptr_t address);
  void settle(Lock& lock, Array& array);
  void upload(Lock& lock, Lane& lane, Array& array, std::size_t number);
  void evict(Lock& lock, Array& array);
  void drop(Array& array);
  void fetch_back(Lock& lock, Array& array, std::size_t number);
  bool resolve_fault(std::uintptr_t address);

  DeviceMemory& memory_;
  StreamPool& streams_;
  const int own_memory_file_;

  std::mutex mutex_;
  std::condition_variable block_settled_;
  std::map<std::uintptr_t, Array> arrays_;
  dsm::FaultHandler fault_handler_;
};

}  // namespace cojvm::gpu
