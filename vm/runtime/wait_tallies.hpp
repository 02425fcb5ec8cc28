#pragma once

#include <atomic>
#include <cstdint>

namespace cojvm::vm {

/// How often and how long a thread has waited. The thread counts, and any other may look.
struct WaitTallies {
  struct Tally {
    std::atomic<std::int64_t> count{0};
    /// Of the waits that have ended, and were timed.
    std::atomic<std::int64_t> nanoseconds{0};
  };

  /// Between waits: what a thread takes along when it moves.
  struct Totals {
    std::int64_t blocked_count, blocked_nanoseconds, waited_count, waited_nanoseconds, serial;
  };

  Totals totals() const { return {blocked.count, blocked.nanoseconds, waited.count, waited.nanoseconds, serial}; }
  void continue_from(const Totals& totals) {
    blocked.count = totals.blocked_count;
    blocked.nanoseconds = totals.blocked_nanoseconds;
    waited.count = totals.waited_count;
    waited.nanoseconds = totals.waited_nanoseconds;
    serial = totals.serial;
  }

  Tally blocked;
  Tally waited;
  /// When the wait in progress began, if it is timed; else zero.
  std::atomic<std::int64_t> started_at{0};
  /// Goes up whenever a wait begins or ends, so it tells one wait from the next.
  std::atomic<std::uint32_t> serial{0};
};

}  // namespace cojvm::vm
