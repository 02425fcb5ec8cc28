#include <algorithm>
#include <limits>

#include "base/check.hpp"
#include "base/ids.hpp"
#include "threads/thread.hpp"

namespace cojvm::threads {

Registry::Registry(dsm::Messenger& node, Scheduler& scheduler)
    : node_(node), scheduler_(scheduler), counts_ready_threads_(node.node_count() > 1) {}
Registry::~Registry() = default;

void Registry::add(Thread& thread) {
  const std::lock_guard lock(mutex_);
  constexpr std::size_t kMaxThreads = std::numeric_limits<std::underlying_type_t<ThreadNumber>>::max();
  if (threads_.size() == kMaxThreads) base::unsupported(fmt::format("more than {} threads on one node", kMaxThreads));
  if (spare_numbers_.empty()) spare_numbers_.push_back(static_cast<ThreadNumber>(threads_.size() + 1));
  thread.number_ = spare_numbers_.back();
  spare_numbers_.pop_back();
  thread.poll_requested = stopping_;
  threads_.push_back(&thread);
}

void Registry::remove(Thread& thread) {
  const std::lock_guard lock(mutex_);
  std::erase(threads_, &thread);
  spare_numbers_.push_back(thread.number_);
  thread_stopped_.notify_one();
}

void Registry::with_others_stopped(Thread& caller, const std::function<void()>& action) {
  // Another stop may be under way, and waiting for this thread.
  std::unique_lock turn(stopper_mutex_, std::defer_lock);
  caller.blocked([&] { turn.lock(); });
  stop_for(&caller, action);
}

void Registry::with_all_stopped(const std::function<void()>& action) {
  const std::lock_guard turn(stopper_mutex_);
  stop_for(nullptr, action);
}

void Registry::stop_for(const Thread* exempt, const std::function<void()>& action) {
  std::unique_lock lock(mutex_);
  stopping_ = true;
  for (Thread* thread : threads_) thread->poll_requested = thread != exempt;
  thread_stopped_.wait(lock, [&] {
    return std::ranges::none_of(threads_,
                                [&](const Thread* thread) { return thread != exempt && thread->is_running_; });
  });
  lock.unlock();
  action();
  lock.lock();
  stopping_ = false;
  for (Thread* thread : threads_) thread->poll_requested = 0;
  resumed_.notify_all();
}

void Registry::report_stopped() {
  const std::lock_guard lock(mutex_);
  thread_stopped_.notify_one();
}

void Registry::await_resumption(Thread& thread) {
  std::unique_lock lock(mutex_);
  resumed_.wait(lock, [&] { return thread.poll_requested == 0; });
}

void Registry::visit_stacks(const WordVisitor& visit) {
  const std::lock_guard lock(mutex_);
  for (const Thread* thread : threads_) {
    const Words stack(static_cast<const std::uintptr_t*>(thread->stack_edge_.load()),
                      static_cast<const std::uintptr_t*>(thread->stack_base_));
    thread->visit_stack(stack, visit);
  }
}

bool Registry::has_access_in_flight(const void* block) {
  const std::lock_guard lock(mutex_);
  return std::ranges::any_of(threads_, [&](const Thread* thread) { return thread->access_in_flight == block; });
}

}  // namespace cojvm::threads
