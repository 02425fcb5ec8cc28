#include "gpu/workers.hpp"

#include <condition_variable>
#include <deque>
#include <latch>
#include <mutex>

#include "dsm/survey.hpp"
#include "dsm/topology.hpp"
#include "vm/runtime/cluster/after_request.hpp"
#include "vm/runtime/vm.hpp"

namespace cojvm::gpu {
namespace {

struct Group {
  const Task& task;
  const std::size_t count;
  std::atomic<std::size_t> next{0};
  std::atomic<unsigned> helpers{0};  ///< At work on it.
  std::condition_variable helper_left;

  void work(vm::JavaThread& thread) {
    for (std::size_t index = next++; index < count; index = next++) {
      task(thread, index);
      thread.poll();
    }
  }
};

class Pool {
 public:
  /// False if some of the helpers may never come.
  bool invite(Group& group, unsigned helpers) {
    const std::lock_guard lock(mutex_);
    invitations_.insert(invitations_.end(), helpers, &group);
    has_invitations_ = true;
    // If the system has no more threads, the caller does what is left over.
    const auto body = [this](vm::JavaThread& thread) { serve(thread); };
    while (idle_ < invitations_.size() && vm::try_start_vm_thread("parallel", body)) ++idle_;
    for (unsigned i = 0; i < helpers; ++i) invited_.notify_one();
    return idle_ >= invitations_.size();
  }

  void await_helper(vm::JavaThread& caller, Group& group) {
    caller.blocked([&] {
      std::unique_lock lock(mutex_);
      group.helper_left.wait(lock, [&] { return group.next != 0; });
    });
  }

  void dismiss(vm::JavaThread& caller, Group& group) {
    caller.blocked([&] {
      spin_until([&] { return group.helpers == 0; });
      std::unique_lock lock(mutex_);
      std::erase(invitations_, &group);
      has_invitations_ = !invitations_.empty();
      group.helper_left.wait(lock, [&] { return group.helpers == 0; });
    });
  }

 private:
  [[noreturn]] void serve(vm::JavaThread& thread) {
    for (;;) {
      Group* group = thread.blocked([&] {
        spin_until([&] { return has_invitations_.load(); });
        std::unique_lock lock(mutex_);
        invited_.wait(lock, [&] { return !invitations_.empty(); });
        Group* first = invitations_.front();
        invitations_.pop_front();
        has_invitations_ = !invitations_.empty();
        --idle_;
        ++first->helpers;
        return first;
      });
      group->work(thread);
      const std::lock_guard lock(mutex_);
      ++idle_;
      if (--group->helpers == 0) group->helper_left.notify_one();
    }
  }

  std::mutex mutex_;  ///< Never held across a safepoint.
  std::condition_variable invited_;
  std::deque<Group*> invitations_;
  std::atomic<bool> has_invitations_ = false;
  std::size_t idle_ = 0;
};

Pool& pool = *new Pool;

}  // namespace

void run_tasks(vm::JavaThread& caller, std::size_t count, unsigned threads, const Task& task) {
  Group group{task, count};
  const std::size_t workers = std::min<std::size_t>(threads, count);
  if (workers > 1) pool.invite(group, workers - 1);
  group.work(caller);
  if (workers > 1) pool.dismiss(caller, group);
}

void run_shares(vm::JavaThread& caller, std::size_t count, std::size_t own, const Task& task) {
  std::latch unsent(static_cast<std::ptrdiff_t>(own < count ? count - 1 : count));
  // A sender that thought its core free would receive for the node, and stall that when the own share displaced it.
  const int coming_threads = own < count && count > 1 ? static_cast<int>(node_cores()) : 0;
  dsm::ready_threads += coming_threads;
  // The own share comes last, so that no thread is missing for the others while it waits.
  run_tasks(caller, count, count, [&](vm::JavaThread& worker, std::size_t index) {
    const std::size_t share = (own + 1 + index) % count;
    if (share != own) {
      const vm::AfterRequest sent([&] { unsent.count_down(); });
      return task(worker, share);
    }
    worker.blocked([&] {
      spin_until([&] { return unsent.try_wait(); });
      unsent.wait();
    });
    dsm::ready_threads -= coming_threads;
    task(worker, share);
  });
}

bool delegate(vm::JavaThread& caller, const Task& task) {
  Group group{task, 1};
  if (pool.invite(group, 1)) pool.await_helper(caller, group);
  pool.dismiss(caller, group);
  return group.next != 0;
}

unsigned node_cores() { return dsm::own_cores(); }

}  // namespace cojvm::gpu
