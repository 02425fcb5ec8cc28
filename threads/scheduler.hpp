#pragma once

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <span>

namespace cojvm::threads {

using Deadline = std::optional<std::chrono::steady_clock::time_point>;

/// What a condition variable's threads sleep on.
struct WaitQueue {
  std::atomic<std::uint32_t> notifications{0};
  std::atomic<std::uint32_t> waiters{0};
};

/// How threads start, sleep and wake. That is the operating system's job, unless a simulation takes it over in order to
/// choose the interleaving. Every wait of `threads`, `heap` and `monitors` for another thread or node comes here.
class Scheduler {
 public:
  /// Its destructor waits for the thread's end.
  class Started {
   public:
    virtual ~Started() = default;
  };

  static Scheduler& of_system();
  virtual ~Scheduler() = default;

  virtual std::unique_ptr<Started> start(const char* name, std::function<void()> body) = 0;
  /// The calling thread's.
  virtual std::span<const std::byte> stack() = 0;
  virtual bool has_passed(Deadline deadline) = 0;

  // As std::condition_variable's.
  virtual void wait(WaitQueue& queue, std::unique_lock<std::mutex>& lock, Deadline deadline) = 0;
  virtual void notify_one(WaitQueue& queue) = 0;
  virtual void notify_all(WaitQueue& queue) = 0;
};

/// The threads that the calling thread notifies meanwhile wake only when the outermost of these ends. A woken thread
/// often takes the waker's core, and would only go back to sleep on a lock that the waker still holds. So one of these
/// goes around such locks. Their holder must not wait for a thread that it has notified.
class LateWakes {
 public:
  LateWakes();
  ~LateWakes();
  LateWakes(const LateWakes&) = delete;
  LateWakes& operator=(const LateWakes&) = delete;
};

/// A condition variable that goes through a Scheduler.
class Condition {
 public:
  explicit Condition(Scheduler& scheduler) : scheduler_(scheduler) {}

  template <typename Predicate>
  void wait(std::unique_lock<std::mutex>& lock, Predicate holds, Deadline deadline = std::nullopt) {
    while (!holds() && !scheduler_.has_passed(deadline)) scheduler_.wait(queue_, lock, deadline);
  }
  void notify_one() { scheduler_.notify_one(queue_); }
  void notify_all() { scheduler_.notify_all(queue_); }

 private:
  Scheduler& scheduler_;
  WaitQueue queue_;
};

}  // namespace cojvm::threads
