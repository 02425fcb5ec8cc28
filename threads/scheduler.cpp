#include "threads/scheduler.hpp"

#include <pthread.h>

#include <thread>

#include "threads/stack.hpp"

namespace cojvm::threads {
namespace {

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
    return std::make_unique<SystemThread>(name, std::move(body));
  }
  std::span<const std::byte> stack() override { return current_stack(); }
  bool has_passed(Deadline deadline) override { return deadline && std::chrono::steady_clock::now() >= *deadline; }

  void wait(std::condition_variable& condition, std::unique_lock<std::mutex>& lock, Deadline deadline) override {
    if (deadline) {
      condition.wait_until(lock, *deadline);
    } else {
      condition.wait(lock);  // NOLINT(bugprone-spuriously-wake-up-functions): Condition has the loop.
    }
  }
  void notify_one(std::condition_variable& condition) override { condition.notify_one(); }
  void notify_all(std::condition_variable& condition) override { condition.notify_all(); }
};

}  // namespace

// Never destroyed: threads may still be waiting when the process exits.
Scheduler& Scheduler::of_system() {
  static Scheduler& scheduler = *new SystemScheduler;
  return scheduler;
}

}  // namespace cojvm::threads
