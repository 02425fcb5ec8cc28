#include "heap/team.hpp"

#include <pthread.h>

#include <algorithm>
#include <system_error>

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

unsigned Team::assemble() try {
  const std::lock_guard lock(mutex_);
  for (unsigned member = helpers_.size() + 1; member < size_; ++member)
    helpers_.emplace_back([this, member, done = tasks_] { help(member, done); });
  return size_;
} catch (const std::system_error&) {
  return helpers_.size() + 1;
}

void Team::run(const std::function<void(unsigned)>& task) {
  std::unique_lock lock(mutex_);
  task_ = &task;
  ++tasks_;
  busy_ = helpers_.size();
  lock.unlock();
  started_.notify_all();
  task(0);
  lock.lock();
  finished_.wait(lock, [&] { return busy_ == 0; });
}

void Team::help(unsigned member, std::uint64_t tasks_done) {
  pthread_setname_np(pthread_self(), "cojvm-marker");
  std::unique_lock lock(mutex_);
  for (;; ++tasks_done) {
    started_.wait(lock, [&] { return closing_ || tasks_ != tasks_done; });
    if (closing_) return;
    lock.unlock();
    (*task_)(member);
    lock.lock();
    if (--busy_ == 0) finished_.notify_one();
  }
}

}  // namespace cojvm::heap
