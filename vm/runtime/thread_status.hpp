#pragma once

// What a thread is doing, as Thread.getState and ThreadInfo tell it.

#include "vm/runtime/java_thread.hpp"

namespace cojvm::vm {

constexpr bool is_parked(ThreadStatus status) {
  return status == ThreadStatus::parked || status == ThreadStatus::parked_timed;
}

/// One wait of the calling thread.
class ScopedStatus {
 public:
  ScopedStatus(JavaThread& thread, ThreadStatus status, Object* monitor = nullptr);
  ~ScopedStatus();
  ScopedStatus(const ScopedStatus&) = delete;
  ScopedStatus& operator=(const ScopedStatus&) = delete;

 private:
  JavaThread& thread_;
};

struct Sighting {
  struct Waits {
    std::int64_t count = 0;
    std::int64_t milliseconds = -1;  ///< Unless waits are being timed.
  };

  ThreadStatus status = ThreadStatus::terminated;
  std::uint32_t serial = 0;  ///< See WaitTallies.
  Waits blocked;
  Waits waited;

  /// Whether the thread has stayed in one wait, or out of any, between the two sightings.
  bool continues(const Sighting& earlier) const { return status == earlier.status && serial == earlier.serial; }
};

/// Of a thread of this node. No safepoint. `awaited` becomes the monitor, barrier or class that it waits for, or null.
Sighting sight_local_thread(ThreadId id, Object*& awaited);

/// For the node's threads. Turning it on starts the times from zero.
void time_waits(bool is_wanted);

}  // namespace cojvm::vm
