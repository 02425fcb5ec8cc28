#pragma once

#include <ucontext.h>

#include <deque>
#include <random>

#include "base/sparse_array.hpp"
#include "threads/scheduler.hpp"

namespace cojvm::test {

/// Everything that a simulation leaves to chance.
class Dice {
 public:
  explicit Dice(std::uint64_t seed) : random_(seed) {}

  unsigned below(std::size_t bound) { return random_() % bound; }
  bool chance(unsigned percent) { return below(100) < percent; }

 private:
  std::mt19937_64 random_;
};

/// Runs the threads of all nodes as coroutines, on a clock of its own. A thread runs until it waits or yields, and the
/// dice choose the next, so a seed fixes the whole run. Neither happens under a lock that another thread might want.
///
/// Threads are never joined: a simulation has its own process, and ends with it.
class Fibers final : public threads::Scheduler {
 public:
  using Time = std::chrono::steady_clock::time_point;

  explicit Fibers(Dice& dice) : dice_(dice) {}

  // For the simulation's loop.

  /// False if no thread is ready.
  bool run_one();
  void pass_time(Time::duration duration) { now_ += duration; }
  bool has_sleeper_with_deadline() const;

  // For threads.

  Time now() const { return now_; }
  bool is_in_thread() const { return current_ != nullptr; }
  void yield();
  /// Yields, and is not ready again until the condition holds.
  void await(const std::function<bool()>& condition);

  std::unique_ptr<Started> start(const char* name, std::function<void()> body) override;
  std::span<const std::byte> stack() override { return {current_->stack.data(), current_->stack.size()}; }
  bool has_passed(threads::Deadline deadline) override { return deadline && now_ >= *deadline; }
  void wait(threads::WaitQueue& queue, std::unique_lock<std::mutex>& lock, threads::Deadline deadline) override;
  void notify_one(threads::WaitQueue& queue) override;
  void notify_all(threads::WaitQueue& queue) override;

 private:
  struct Fiber {
    std::function<void()> body;
    base::SparseArray<std::byte> stack{std::size_t{256} * 1024};
    ucontext_t context{};
    bool has_ended = false;
    const threads::WaitQueue* sleeps_on = nullptr;
    threads::Deadline deadline;
    const std::function<bool()>* awaited = nullptr;
  };

  static void enter(Fibers* fibers);
  bool is_ready(const Fiber& fiber);

  Dice& dice_;
  Time now_;
  std::deque<Fiber> fibers_;
  Fiber* current_ = nullptr;
  ucontext_t loop_{};
};

}  // namespace cojvm::test
