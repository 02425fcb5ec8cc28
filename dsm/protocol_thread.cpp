// The loop of the protocol thread.

#include <poll.h>
#include <sys/eventfd.h>
#include <sys/prctl.h>

#include "base/activity.hpp"
#include "dsm/cluster.hpp"

namespace cojvm::dsm {
namespace {

using namespace std::chrono_literals;

// Most messages are answered within this time, so sleeping sooner would only add a wake-up.
constexpr auto kPollTime = 20us;
constexpr auto kTransferPollPeriod = 50us;
constexpr auto kStarvationGrace = 2ms;
constexpr auto kPublishPeriodPerNode = 10ms;
// A release makes each dirty page fault again. Waiting this long per page keeps that cost to a few per cent.
constexpr auto kPublishDelayPerPage = 500us;
constexpr auto kMaxPublishDelay = 2s;

}  // namespace

void Cluster::run() {
  prctl(PR_SET_NAME, "cojvm-protocol");
  prctl(PR_SET_TIMERSLACK, 1000UL);
  publish_in_background();
  auto last_activity = Clock::now();
  while (!stopping_) {
    const bool received = receive();
    if (run_timers() || received) {
      last_activity = Clock::now();
    } else if (Clock::now() - last_activity > kPollTime) {
      sleep();
    }
  }
}

bool Cluster::receive() {
  const auto start = Clock::now();
  std::unique_lock lock(mutex_);
  const bool active = transport_.progress(arrived_);
  for (Transport::Message& message : arrived_) {
    if (!delays_messages_) {
      admit(std::move(message));
      continue;
    }
    Clock::time_point& due = delayed_until_[raw(message.from)];
    due = std::max(due, Clock::now() + std::chrono::microseconds(random_() % 16 == 0 ? random_() % 1000 : 0));
    timers_.emplace(due, [this, message = std::move(message)]() mutable {
      const std::lock_guard relock(mutex_);
      admit(std::move(message));
    });
  }
  arrived_.clear();
  const bool wakes_waiters = std::exchange(wait_has_ended_, false);
  lock.unlock();

  if (wakes_waiters) {
    wait_ended_.notify_all();
    let_starved_threads_run();
  }
  for (const auto& [from, payload] : deliveries_) {
    const Handler& handler = handlers_[payload.back()];
    COJVM_CHECK(handler, "channel {} has no handler", payload.back());
    handler(from, base::ByteView(payload).first(payload.size() - 1));
  }
  deliveries_.clear();
  if (active) base::record({base::Activity::handler, start, Clock::now(), 0});
  return active;
}

void Cluster::admit(Transport::Message message) {
  const std::int64_t behind = message.sent_at - nano_time();
  if (behind > 0) clock_offset_ += behind;
  protocol_.receive(message.from, std::move(message.bytes));
}

// A thread whose page was taken away before it woke gets a moment to use the next one.
void Cluster::let_starved_threads_run() {
  if (starved_threads_ == 0) return;
  const auto deadline = Clock::now() + kStarvationGrace;
  const unsigned starved = starved_threads_;
  for (int turn = 0; turn < 8 && starved_threads_ >= starved && Clock::now() < deadline; ++turn) {
    std::this_thread::yield();
  }
}

bool Cluster::run_timers() {
  std::unique_lock lock(mutex_);
  if (timers_.empty() || timers_.begin()->first > Clock::now()) return false;
  const std::function<void()> action = std::move(timers_.extract(timers_.begin()).mapped());
  lock.unlock();
  action();
  return true;
}

// Real programs poll plain flags between sleeps, so plain writes must become visible in the end.
void Cluster::publish_in_background() {
  const std::lock_guard lock(mutex_);
  const auto now = Clock::now();
  if (now - last_published_ >=
      std::min<Clock::duration>(kPublishDelayPerPage * protocol_.dirty_pages(), kMaxPublishDelay)) {
    protocol_.publish();
    last_published_ = now;
  }
  timers_.emplace(now + kPublishPeriodPerNode * std::max<int>(nodes_, 4), [this] { publish_in_background(); });
}

void Cluster::sleep() {
  std::unique_lock lock(mutex_);
  Clock::duration limit = timers_.begin()->first - Clock::now();  // The background timer is always there.
  if (transport_.has_transfers()) limit = std::min<Clock::duration>(limit, kTransferPollPeriod);
  if (limit <= 0s) return;
  if (!transport_.arm()) {
    lock.unlock();
    std::this_thread::yield();  // UCX may be waiting for a peer that needs this core.
    return;
  }
  sleeping_ = true;
  lock.unlock();

  pollfd descriptors[] = {{transport_.event_descriptor(), POLLIN}, {wake_descriptor_, POLLIN}};
  const timespec timeout{limit / 1s, limit % 1s / 1ns};
  ppoll(descriptors, std::size(descriptors), &timeout, nullptr);
  eventfd_t ignored = 0;
  if (descriptors[1].revents != 0) eventfd_read(wake_descriptor_, &ignored);

  lock.lock();
  sleeping_ = false;
}

void Cluster::wake_protocol_thread() {
  if (std::exchange(sleeping_, false)) eventfd_write(wake_descriptor_, 1);
}

}  // namespace cojvm::dsm
