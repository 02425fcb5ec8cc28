#include "threads/thread.hpp"

#include <utility>

#include "base/activity.hpp"
#include "threads/stack.hpp"

namespace cojvm::threads {
/// Puts the thread back into the state that it had, also when an exception passes.
class Thread::StateScope {
 public:
  explicit StateScope(Thread& thread)
      : thread_(thread), edge_(thread.is_running_ ? nullptr : thread.stack_edge_.load()) {}
  ~StateScope() {
    if (edge_ == nullptr) {
      thread_.become_running();
    } else {
      thread_.become_blocked(edge_);
    }
  }
  StateScope(const StateScope&) = delete;
  StateScope& operator=(const StateScope&) = delete;

  bool was_running() const { return edge_ == nullptr; }

 private:
  Thread& thread_;
  const void* edge_;
};

Thread::Thread(Registry& registry)
    : registry_(registry),
      stack_base_(std::to_address(registry.scheduler().stack().end())),
      event_raised_(registry.scheduler()) {
  registry_.count_ready(1);
  wipe_unused_stack<24 * 1024>();          // The C library reuses the stacks of finished threads.
  blocked([&] { registry_.add(*this); });  // The node's threads may be stopped just now.
}

Thread::~Thread() {
  if (is_running_) registry_.count_ready(-1);
  registry_.remove(*this);
}

void Thread::poll_slow() {
  blocked([] {});
}

// Never inlined, so that the frames above it do not change while the collector reads them.
[[gnu::noinline]] void Thread::run_blocked(Callback body, void* closure) {
  __builtin_unwind_init();  // Spills the callee-saved registers into this frame.
  const StateScope scope(*this);
  if (scope.was_running()) become_blocked(&scope);
  body(closure);
}

void Thread::run_running(Callback body, void* closure) {
  const StateScope scope(*this);
  become_running();
  body(closure);
}

// Here and in become_running, either the stopper sees the store or the thread sees the request.
void Thread::become_blocked(const void* stack_edge) {
  stack_edge_.store(stack_edge, std::memory_order_relaxed);
  if (is_running_.exchange(false)) registry_.count_ready(-1);
  if (poll_requested.load() != 0) [[unlikely]]
    registry_.report_stopped();
}

void Thread::become_running() {
  if (!is_running_.load(std::memory_order_relaxed)) registry_.count_ready(1);
  while (!is_running_.exchange(true) && poll_requested.load() != 0) {
    is_running_.store(false);
    registry_.report_stopped();
    registry_.await_resumption(*this);
  }
}

std::uint8_t Thread::await(std::uint8_t events, std::uint8_t consumed, Deadline deadline) {
  return blocked([&] {
    const auto raised = [&] { return (events_ & events) != 0; };
    if (events != interrupted) {
      const auto is_over = [&] {
        const std::lock_guard lock(event_mutex_);
        return raised() || registry_.scheduler().has_passed(deadline);
      };
      registry_.node_.help_until(is_over);
    }
    std::unique_lock lock(event_mutex_);
    if (!raised()) {
      awaited_events_ = events;
      event_raised_.wait(lock, raised, deadline);
      if (std::exchange(awaited_events_, 0) == 0) registry_.count_ready(-1);
    }
    const std::uint8_t seen = events_;
    events_ &= ~consumed;
    return seen;
  });
}

void Thread::raise(Event event) {
  const LateWakes late_wakes;
  const std::lock_guard lock(event_mutex_);  // Held to the end: once awake, the thread may exit.
  events_ |= event;
  if ((awaited_events_ & event) == 0) return;
  awaited_events_ = 0;
  registry_.count_ready(1);
  event_raised_.notify_one();
}

void Thread::park(Deadline deadline) {
  const base::ScopedActivity activity(base::Activity::barrier);
  await(permit | interrupted, permit, deadline);
}

void Thread::unpark() { raise(permit); }
void Thread::sleep(Deadline deadline) { await(interrupted, 0, deadline); }
void Thread::interrupt() { raise(interrupted); }

bool Thread::take_permit() {
  const std::lock_guard lock(event_mutex_);
  return (std::exchange(events_, events_ & ~permit) & permit) != 0;
}

void Thread::clear_interrupt() {
  const std::lock_guard lock(event_mutex_);
  events_ &= ~interrupted;
}

bool Thread::is_interrupted() {
  const std::lock_guard lock(event_mutex_);
  return (events_ & interrupted) != 0;
}

void Thread::await_signal() { await(signalled, signalled, std::nullopt); }

bool Thread::await_signal_interruptibly(Deadline deadline) {
  return (await(signalled | interrupted, signalled, deadline) & signalled) != 0;
}

void Thread::signal() { raise(signalled); }

}  // namespace cojvm::threads
