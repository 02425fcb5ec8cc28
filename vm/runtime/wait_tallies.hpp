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

  Tally blocked;
  Tally waited;
  /// When the wait in progress began, if it is timed; else zero.
  std::atomic<std::int64_t> started_at{0};
  /// Goes up whenever a wait begins or ends, so it tells one wait from the next.
  std::atomic<std::uint32_t> serial{0};
};

}  // namespace cojvm::vm
