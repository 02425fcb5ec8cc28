#pragma once

#include <atomic>
#include <chrono>
#include <cstdint>
#include <functional>
#include <mutex>
#include <optional>
#include <span>
#include <type_traits>
#include <vector>

#include "dsm/messenger.hpp"
#include "dsm/topology.hpp"
#include "threads/scheduler.hpp"

namespace cojvm::threads {

/// Tells the live threads of one node apart, and is reused. Zero is no thread.
enum class ThreadNumber : std::uint16_t {};

/// Words of which any may be a reference, or point into an object.
using Words = std::span<const std::uintptr_t>;
using WordVisitor = std::function<void(Words)>;

class Registry;

/// An operating-system thread that may touch the heap. Construct and destroy it on that thread. It is "running", and
/// must call `poll` regularly, except inside `blocked`.
class Thread {
 public:
  explicit Thread(Registry& registry);
  virtual ~Thread();
  Thread(const Thread&) = delete;
  Thread& operator=(const Thread&) = delete;

  /// Non-zero when `poll` has work to do. Compiled code reads it directly.
  std::atomic<std::uint32_t> poll_requested{0};
  /// Identifies the block of addresses on which this thread has a volatile access in flight, or is null.
  std::atomic<const void*> access_in_flight{nullptr};

  /// The same for the last block that it had to take from another node that keeps updating it.
  const void* contended_block = nullptr;
  /// How often it has entered monitors and not left them. Compiled code keeps count only where that is used.
  std::uint32_t monitors_held = 0;

  ThreadNumber number() const { return number_; }

  /// A safepoint: waits here while the node's threads are stopped.
  void poll() {
    if (poll_requested.load(std::memory_order_relaxed) != 0) [[unlikely]]
      poll_slow();
  }
  void poll_slow();

  /// Runs `body` while counting as stopped. The collector scans this thread's registers and its stack down to this
  /// call. `body` must not allocate or store references, unless inside `running`.
  template <typename Body>
  auto blocked(Body&& body) {
    return call_through(&Thread::run_blocked, body);
  }
  /// Inside `blocked`: runs `body` as a running thread again. The two nest to any depth.
  template <typename Body>
  auto running(Body&& body) {
    return call_through(&Thread::run_running, body);
  }

  /// For a thread that native code started, and that holds no references on its stack: between the two calls it is as
  /// if inside `blocked`.
  void begin_foreign_code() { become_blocked(stack_base_); }
  void end_foreign_code() { become_running(); }

  /// LockSupport's permit. `park` blocks until a permit, an interrupt or the deadline.
  void park(Deadline deadline);
  void unpark();
  /// Uses up the permit, if there is one.
  bool take_permit();
  /// Blocks until an interrupt or the deadline.
  void sleep(Deadline deadline);
  /// Sets the interrupt signal, which ends `park`, `sleep` and monitor waits until it is cleared.
  void interrupt();
  void clear_interrupt();
  bool is_interrupted();

  /// A second permit, for the runtime's own waits. Callers check their condition again: a signal may be left over.
  void await_signal();
  /// False if an interrupt or the deadline came first.
  bool await_signal_interruptibly(Deadline deadline);
  void signal();

 private:
  friend class Registry;

  /// While the thread is stopped: shows the parts of its stack that may hold live references.
  virtual void visit_stack(Words stack, const WordVisitor& visit) const { visit(stack); }

  class StateScope;
  using Callback = void (*)(void*);
  enum Event : std::uint8_t { permit = 1, interrupted = 2, signalled = 4 };

  template <typename Body>
  auto call_through(void (Thread::*run)(Callback, void*), Body& body) {
    using Result = std::decay_t<decltype(body())>;
    if constexpr (std::is_void_v<Result>) {
      auto call = [&] { body(); };
      (this->*run)([](void* closure) { (*static_cast<decltype(call)*>(closure))(); }, &call);
    } else {
      std::optional<Result> result;
      auto keep = [&] { result.emplace(body()); };
      call_through(run, keep);
      return std::move(*result);
    }
  }
  void run_blocked(Callback body, void* closure);
  void run_running(Callback body, void* closure);
  void become_blocked(const void* stack_edge);
  void become_running();

  /// Blocks until one of `events` is set, clears those in `consumed`, and returns what was set.
  std::uint8_t await(std::uint8_t events, std::uint8_t consumed, Deadline deadline);
  void raise(Event event);

  Registry& registry_;
  ThreadNumber number_{};
  const void* stack_base_;
  std::atomic<bool> is_running_{true};
  // Unless the thread is running, all of its references lie between here and stack_base_.
  std::atomic<const void*> stack_edge_{nullptr};

  std::mutex event_mutex_;
  Condition event_raised_;
  std::uint8_t events_ = 0;
  std::uint8_t awaited_events_ = 0;  // While it sleeps, and none of them has come.
};

/// The node's threads, and the means to stop them all.
class Registry {
 public:
  explicit Registry(dsm::Messenger& node, Scheduler& scheduler = Scheduler::of_system());
  ~Registry();

  Scheduler& scheduler() const { return scheduler_; }

  /// Runs `action` while every thread but the caller is stopped at a safepoint. Local to this node.
  void with_others_stopped(Thread& caller, const std::function<void()>& action);
  /// The same, for a caller that is no Thread.
  void with_all_stopped(const std::function<void()>& action);

  /// While all are stopped: shows the references on each thread's stack, and in its registers. `visit` must not block.
  void visit_stacks(const WordVisitor& visit);
  bool has_access_in_flight(const void* block);

 private:
  friend class Thread;

  void add(Thread& thread);
  void remove(Thread& thread);
  void stop_for(const Thread* exempt, const std::function<void()>& action);
  void count_ready(int change) {
    if (counts_ready_threads_) dsm::ready_threads.fetch_add(change, std::memory_order_relaxed);
  }
  void report_stopped();
  void await_resumption(Thread& thread);

  dsm::Messenger& node_;
  Scheduler& scheduler_;
  std::mutex stopper_mutex_;  // Held through a stop.
  std::mutex mutex_;          // Never held for long.
  Condition thread_stopped_{scheduler_};
  Condition resumed_{scheduler_};
  std::vector<Thread*> threads_;
  std::vector<ThreadNumber> spare_numbers_;
  bool stopping_ = false;
  const bool counts_ready_threads_;
};

}  // namespace cojvm::threads
