#pragma once

#include <atomic>
#include <cstdint>

namespace cojvm::dsm {

/// This host's clocks, in nanoseconds.
std::int64_t monotonic_nanoseconds();
std::int64_t system_nanoseconds();

/// A node's view of the cluster's time. Every message carries its sender's reading, and a receiver that is behind moves
/// up to it, so time never runs backwards along a happens-before edge.
///
/// The date is that time plus the epoch, which the first node dictates. Other hosts' system clocks play no part.
class ClusterClock {
 public:
  struct Reading {
    std::int64_t nanoseconds = 0;
    std::int64_t epoch = 0;
    /// How often the first host's system clock has been set. Of two epochs, the later one stands.
    std::uint64_t settings = 0;
  };

  ClusterClock(std::int64_t offset, std::int64_t epoch) : offset_(offset), epoch_(epoch) {}

  std::int64_t nano_time() const { return monotonic_nanoseconds() + offset_; }
  std::int64_t wall_time() const { return nano_time() + epoch_; }

  // Calls of these three must not overlap.
  Reading read() const { return {nano_time(), epoch_, settings_}; }
  void catch_up(const Reading& sent);
  /// On the first node, now and then: notices if the system clock has been set.
  void follow_system_clock();

 private:
  std::atomic<std::int64_t> offset_;
  std::atomic<std::int64_t> epoch_;
  std::uint64_t settings_ = 0;
};

}  // namespace cojvm::dsm
