#pragma once

#include <atomic>
#include <chrono>
#include <cstdint>
#include <functional>
#include <optional>

namespace cojvm::threads {

using Deadline = std::optional<std::chrono::steady_clock::time_point>;

class Registry;

/// An operating-system thread that may touch the heap. Construct and destroy it on that thread. It is "running", and
/// must call `poll` regularly, except inside `blocked`.
class Thread {
 public:
  explicit Thread(Registry& registry);
  ~Thread();

  /// Non-zero when `poll` has work to do. Compiled code reads it directly.
  std::atomic<std::uint32_t> poll_requested{0};

  /// A safepoint: waits here while the node's threads are stopped.
  void poll() {
    if (poll_requested.load(std::memory_order_relaxed) != 0) [[unlikely]]
      poll_slow();
  }
  void poll_slow();

  /// Runs `body` while counting as stopped. The collector scans this thread's registers and its stack down to this
  /// call. `body` must not allocate or store references, unless inside `running`.
  template <typename Body>
  auto blocked(Body&& body);
  /// Inside `blocked`: runs `body` as a running thread again. The two nest to any depth.
  template <typename Body>
  auto running(Body&& body);

  /// LockSupport's permit. `park` blocks until a permit, an interrupt or the deadline.
  void park(Deadline deadline);
  void unpark();
  /// Blocks until an interrupt or the deadline.
  void sleep(Deadline deadline);
  /// Sets the interrupt signal, which ends `park`, `sleep` and monitor waits until it is cleared.
  void interrupt();
  void clear_interrupt();
};

/// The node's threads, and the means to stop them all.
class Registry {
 public:
  Registry();
  ~Registry();

  /// Runs `action` while every thread but the caller is stopped at a safepoint. Local to this node.
  void with_others_stopped(Thread& caller, const std::function<void()>& action);
};

}  // namespace cojvm::threads
