#include "threads/scheduler.hpp"

#include <linux/futex.h>
#include <pthread.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <climits>
#include <thread>
#include <utility>

#include "dsm/patience.hpp"
#include "threads/stack.hpp"

namespace cojvm::threads {
namespace {

/// It needs only an address, so the queue may be gone by then. Whoever sleeps there instead merely wakes early.
struct Wake {
  const void* word;
  int threads;

  void deliver() const { syscall(SYS_futex, word, FUTEX_WAKE_PRIVATE, threads); }
};

struct WakesDue {
  unsigned open_scopes;
  std::size_t count;
  std::array<Wake, 8> wakes;
};

[[gnu::tls_model("initial-exec")]] thread_local WakesDue wakes_due{};

// A waiter has counted itself under the lock, and so before the change of which it is to be told.
void notify(WaitQueue& queue, int threads) {
  if (queue.waiters == 0) return;
  const Wake wake{&queue.notifications, threads};
  ++queue.notifications;
  if (wakes_due.open_scopes == 0 || wakes_due.count == wakes_due.wakes.size()) return wake.deliver();
  wakes_due.wakes[wakes_due.count++] = wake;
}

class SystemThread final : public Scheduler::Started {
 public:
  SystemThread(const char* name, std::function<void()> body)
      : thread_([name, body = std::move(body)] {
          pthread_setname_np(pthread_self(), name);
          body();
        }) {}

 private:
  std::jthread thread_;
};

class SystemScheduler final : public Scheduler {
 public:
  std::unique_ptr<Started> start(const char* name, std::function<void()> body) override {
    dsm::end_patience();
    return std::make_unique<SystemThread>(name, std::move(body));
  }
  std::span<const std::byte> stack() override { return current_stack(); }
  bool has_passed(Deadline deadline) override { return deadline && std::chrono::steady_clock::now() >= *deadline; }

  void wait(WaitQueue& queue, std::unique_lock<std::mutex>& lock, Deadline deadline) override {
    using namespace std::chrono_literals;
    const auto time = deadline.value_or(Deadline::value_type{}).time_since_epoch();
    const timespec end{time / 1s, time % 1s / 1ns};
    ++queue.waiters;
    const std::uint32_t seen = queue.notifications;
    lock.unlock();
    dsm::note_sleep(std::chrono::steady_clock::now());
    syscall(SYS_futex, &queue.notifications, FUTEX_WAIT_BITSET_PRIVATE, seen, deadline ? &end : nullptr, nullptr,
            FUTEX_BITSET_MATCH_ANY);
    lock.lock();
    --queue.waiters;
  }
  void notify_one(WaitQueue& queue) override { notify(queue, 1); }
  void notify_all(WaitQueue& queue) override { notify(queue, INT_MAX); }
};

}  // namespace

LateWakes::LateWakes() { ++wakes_due.open_scopes; }

LateWakes::~LateWakes() {
  if (--wakes_due.open_scopes != 0) return;
  for (const Wake& wake : std::span(wakes_due.wakes.data(), std::exchange(wakes_due.count, 0))) wake.deliver();
}

// Never destroyed: threads may still be waiting when the process exits.
Scheduler& Scheduler::of_system() {
  static Scheduler& scheduler = *new SystemScheduler;
  return scheduler;
}

}  // namespace cojvm::threads
