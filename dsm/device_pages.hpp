#pragma once

#include <atomic>
#include <memory>
#include <mutex>

#include "dsm/addresses.hpp"
#include "hlrc/residency.hpp"

namespace cojvm::dsm {

class AddressSpace;
class Cluster;

/// The node's hlrc::Residency, under its lock. With several nodes that is part of the page protocol. A single node has
/// no protocol, and drives it with a lock and a fault handler of its own.
///
/// No call touches the heap, or reaches a safepoint. The devices' `download` runs under the lock.
class DevicePages {
 public:
  explicit DevicePages(Cluster& cluster);
  explicit DevicePages(const AddressSpace& space);
  ~DevicePages();

  template <typename Action>
  auto with_residency(Action action) {
    const std::lock_guard guard(*this);
    return action(residency_);
  }

  void attach(hlrc::Residency::Devices& devices);
  /// Whether any page may be protected for a device's sake.
  bool has_devices() const { return has_devices_; }

  /// Starts to fetch those of the pages that are invalid. Each must have a live object in it.
  void fetch(hlrc::PageRun run);
  /// Asks for the homes of many pages, and blocks while they keep coming. Few are not worth waiting for.
  void gather_homes(std::span<const hlrc::PageRun> runs);
  /// As in hlrc::Residency, with what the protocol adds to that.
  void begin_writing(hlrc::Residency::Writing& writing, std::span<const hlrc::PageRun> runs);

  void lock();
  void unlock();

 private:
  class Alone;

  Cluster* cluster_ = nullptr;
  std::unique_ptr<Alone> alone_;
  hlrc::Residency& residency_;
  std::atomic<bool> has_devices_ = false;
};

}  // namespace cojvm::dsm
