#include "tests/hlrc/fibers.hpp"

#include <algorithm>

namespace cojvm::test {

std::unique_ptr<Fibers::Started> Fibers::start(const char* /*name*/, std::function<void()> body) {
  Fiber& fiber = fibers_.emplace_back();
  fiber.body = std::move(body);
  getcontext(&fiber.context);
  fiber.context.uc_stack = {.ss_sp = fiber.stack.data(), .ss_size = fiber.stack.size()};
  fiber.context.uc_link = &loop_;
  // On x86-64, the C library passes a pointer whole.
  makecontext(&fiber.context, reinterpret_cast<void (*)()>(reinterpret_cast<void*>(&enter)), 1, this);
  return std::make_unique<Started>();
}

void Fibers::enter(Fibers* fibers) {
  Fiber& fiber = *fibers->current_;
  fiber.body();
  fiber.has_ended = true;
}

bool Fibers::is_ready(const Fiber& fiber) {
  if (fiber.has_ended) return false;
  if (fiber.awaited != nullptr) return (*fiber.awaited)();
  return fiber.sleeps_on == nullptr || has_passed(fiber.deadline);
}

bool Fibers::run_one() {
  std::vector<Fiber*> ready;
  for (Fiber& fiber : fibers_) {
    if (is_ready(fiber)) ready.push_back(&fiber);
  }
  if (ready.empty()) return false;
  current_ = ready[dice_.below(ready.size())];
  current_->sleeps_on = nullptr;
  current_->deadline.reset();
  current_->awaited = nullptr;
  swapcontext(&loop_, &current_->context);
  current_ = nullptr;
  return true;
}

bool Fibers::has_sleeper_with_deadline() const {
  return std::ranges::any_of(fibers_, [](const Fiber& fiber) { return fiber.deadline.has_value(); });
}

void Fibers::yield() { swapcontext(&current_->context, &loop_); }

void Fibers::await(const std::function<bool()>& condition) {
  current_->awaited = &condition;
  yield();
}

void Fibers::wait(threads::WaitQueue& queue, std::unique_lock<std::mutex>& lock, threads::Deadline deadline) {
  current_->sleeps_on = &queue;
  current_->deadline = deadline;
  lock.unlock();
  yield();
  lock.lock();
}

void Fibers::notify_one(threads::WaitQueue& queue) {
  const auto sleeper = std::ranges::find(fibers_, &queue, &Fiber::sleeps_on);
  if (sleeper != fibers_.end()) sleeper->sleeps_on = nullptr;
}

void Fibers::notify_all(threads::WaitQueue& queue) {
  for (Fiber& fiber : fibers_) {
    if (fiber.sleeps_on == &queue) fiber.sleeps_on = nullptr;
  }
}

}  // namespace cojvm::test
