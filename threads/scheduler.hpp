#pragma once

#include <chrono>
#include <condition_variable>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <span>

namespace cojvm::threads {

using Deadline = std::optional<std::chrono::steady_clock::time_point>;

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
  virtual void wait(std::condition_variable& condition, std::unique_lock<std::mutex>& lock, Deadline deadline) = 0;
  virtual void notify_one(std::condition_variable& condition) = 0;
  virtual void notify_all(std::condition_variable& condition) = 0;
};

/// A condition variable that goes through a Scheduler.
class Condition {
 public:
  explicit Condition(Scheduler& scheduler) : scheduler_(scheduler) {}

  template <typename Predicate>
  void wait(std::unique_lock<std::mutex>& lock, Predicate holds, Deadline deadline = std::nullopt) {
    while (!holds() && !scheduler_.has_passed(deadline)) scheduler_.wait(variable_, lock, deadline);
  }
  void notify_one() { scheduler_.notify_one(variable_); }
  void notify_all() { scheduler_.notify_all(variable_); }

 private:
  Scheduler& scheduler_;
  std::condition_variable variable_;
};

}  // namespace cojvm::threads
