#include "heap/team.hpp"

#include <pthread.h>

#include <algorithm>

namespace cojvm::heap {
namespace {
// Marking is bound by memory well before this.
constexpr unsigned kMostMembers = 8;
}  // namespace

Team::Team(unsigned cores) : size_(std::clamp(cores, 1U, kMostMembers)) {}

Team::~Team() {
  const std::lock_guard lock(mutex_);
  closing_ = true;
  started_.notify_all();
}

void Team::run(const std::function<void(unsigned)>& task) {
  std::unique_lock lock(mutex_);
  for (unsigned member = helpers_.size() + 1; member < size_; ++member)
    helpers_.emplace_back([this, member] { help(member); });
  task_ = &task;
  ++tasks_;
  busy_ = size_ - 1;
  lock.unlock();
  started_.notify_all();
  task(0);
  lock.lock();
  finished_.wait(lock, [&] { return busy_ == 0; });
}

void Team::help(unsigned member) {
  pthread_setname_np(pthread_self(), "cojvm-marker");
  std::unique_lock lock(mutex_);
  for (std::uint64_t done = 0;; ++done) {
    started_.wait(lock, [&] { return closing_ || tasks_ != done; });
    if (closing_) return;
    lock.unlock();
    (*task_)(member);
    lock.lock();
    if (--busy_ == 0) finished_.notify_one();
  }
}

}  // namespace cojvm::heap
