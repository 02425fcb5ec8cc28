// Receiving: the loop of the protocol thread, and its helpers.

#include <poll.h>
#include <sys/eventfd.h>
#include <sys/prctl.h>

#include "base/activity.hpp"
#include "base/counters.hpp"
#include "dsm/cluster.hpp"

namespace cojvm::dsm {
namespace {

using namespace std::chrono_literals;

// Most messages are answered within this time, so with a core to spare, sleeping sooner would only add a wake-up.
constexpr auto kPollTime = 20us;
// A helper gives up after polling this long in vain.
constexpr auto kHelpTime = 400us;
constexpr auto kLongestHelp = 2ms;
constexpr auto kBurstGap = 100us;
constexpr unsigned kHelpsInBurst = 3;
constexpr auto kStandByTime = 250us;
constexpr auto kTransferPollPeriod = 100us;
constexpr auto kStarvationGrace = 2ms;
constexpr auto kPublishPeriodPerNode = 10ms;
// A release makes each dirty page fault again. Waiting this long per page keeps that cost to a few per cent.
constexpr auto kPublishDelayPerPage = 500us;
constexpr auto kMaxPublishDelay = 2s;

base::Counter polling_nanoseconds("polling_nanoseconds");

}  // namespace

void Cluster::run() {
  prctl(PR_SET_NAME, "cojvm-protocol");
  prctl(PR_SET_TIMERSLACK, 1000UL);
  set_duty(Duty::serving);
  publish_in_background();
  while (!stopping_) {
    const bool worked = !has_helper_ && timed_work();
    if (is_helped() || (!worked && !poll())) sleep();
  }
}

bool Cluster::timed_work() {
  const auto start = Clock::now();
  const bool worked = work(Place::ordinary_code);
  if (!worked) return false;
  base::record({base::Activity::handler, start, Clock::now(), 0});
  failed_to_arm_ = false;
  return true;
}

bool Cluster::work(Place place) {
  const std::lock_guard lock(receiver_mutex_);
  const bool received = receive();
  const bool handled = run_handlers(place);
  return (place == Place::ordinary_code && run_timers()) || received || handled;
}

bool Cluster::poll() {
  if (cores_ < 2) return false;
  const auto start = Clock::now();
  auto idle_until = start;
  bool found_work = false;
  while (!found_work && idle_until - start < kPollTime && !has_helper_) {
    idle_until = Clock::now();
    found_work = timed_work();
  }
  polling_nanoseconds.add(std::chrono::nanoseconds(idle_until - start).count());
  return found_work;
}

void Cluster::help_until(const std::function<bool()>& is_done, Place place) {
  if (cores_ == 0 || !is_started_ || is_done() || has_helper_.exchange(true)) return;
  const auto start = Clock::now();
  Clock::duration idle{};
  bool done = false;
  for (auto now = start; !done && idle < kHelpTime && now - start < kLongestHelp;) {
    const bool worked = work(place);
    done = is_done();
    const auto before = std::exchange(now, Clock::now());
    if (!worked) idle += now - before;
  }
  polling_nanoseconds.add(std::chrono::nanoseconds(idle).count());
  end_help(start, done);
}

// A thread that keeps waiting in quick succession will soon be back, so the protocol thread goes on standing by.
void Cluster::end_help(Clock::time_point start, bool is_done) {
  const std::lock_guard receiver_lock(receiver_mutex_);
  const std::lock_guard lock(mutex_);
  const auto now = Clock::now();
  quick_helps_ = start - std::exchange(last_help_end_, now) < kBurstGap && is_done ? quick_helps_ + 1 : 0;
  const bool is_in_burst = quick_helps_ >= kHelpsInBurst && deliveries_.empty() &&
                           (timers_.empty() || timers_.begin()->first > now + kStandByTime);
  helper_expected_until_ = is_in_burst ? now + kBurstGap : Clock::time_point{};
  has_helper_ = false;
  if (is_in_burst || (rest_ != Rest::standing_by && deliveries_.empty())) return;
  rest_ = Rest::awake;
  eventfd_write(wake_descriptor_, 1);
}

bool Cluster::is_helped() const { return has_helper_ || Clock::now() < helper_expected_until_.load(); }

bool Cluster::receive() {
  std::unique_lock lock(mutex_);
  const bool active = transport_.progress(arrived_);
  for (Transport::Message& message : arrived_) {
    if (!delays_messages_) {
      admit(message);
      continue;
    }
    Clock::time_point& due = delayed_until_[raw(message.from)];
    due = std::max(due, Clock::now() + std::chrono::microseconds(random_() % 16 == 0 ? random_() % 1000 : 0));
    timers_.emplace(due, [this, message = std::move(message)] {
      const std::lock_guard relock(mutex_);
      admit(message);
    });
  }
  arrived_.clear();
  const bool wakes_waiters = std::exchange(wait_has_ended_, false);
  lock.unlock();

  if (wakes_waiters) {
    wait_ended_.notify_all();
    let_starved_threads_run();
  }
  return active;
}

bool Cluster::run_handlers(Place place) {
  const std::size_t waiting = deliveries_.size();
  for (; !deliveries_.empty(); deliveries_.pop_front()) {
    const auto& [from, payload] = deliveries_.front();
    const Channel channel{payload.back()};
    if (place == Place::fault_handler && channel != Channel::monitors && channel != Channel::barriers) break;
    const Handler& handler = handlers_[payload.back()];
    COJVM_CHECK(handler, "channel {} has no handler", payload.back());
    handler(from, base::ByteView(payload).first(payload.size() - 1));
  }
  return deliveries_.size() != waiting;
}

void Cluster::admit(const Transport::Message& message) {
  clock_.catch_up(message.sent_at);
  protocol_.receive(message.from, message.buffer.view());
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
  if (self_ == kFirstNode) clock_.follow_system_clock();
  timers_.emplace(now + kPublishPeriodPerNode * std::max<int>(nodes_, 4), [this] { publish_in_background(); });
}

// While it stands by, the transport is not armed: a sender then makes no system call, and wakes nobody.
void Cluster::sleep() {
  std::unique_lock receiver_lock(receiver_mutex_, std::try_to_lock);
  std::unique_lock lock(mutex_);
  const bool stands_by = is_helped();
  Clock::duration limit = kStandByTime;
  if (!stands_by) {
    if (!receiver_lock || !deliveries_.empty()) return;
    limit = timers_.begin()->first - Clock::now();  // The background timer is always there.
    if (transport_.has_transfers()) limit = std::min<Clock::duration>(limit, kTransferPollPeriod);
    if (limit <= 0s) return;
  }
  if (receiver_lock) receiver_lock.unlock();
  if (!stands_by && !transport_.arm()) {
    const bool awaits_peer = transport_.has_transfers() || std::exchange(failed_to_arm_, true);
    lock.unlock();
    if (awaits_peer) std::this_thread::yield();  // The peer may need this core.
    return;
  }
  failed_to_arm_ = false;
  rest_ = stands_by ? Rest::standing_by : Rest::until_event;
  lock.unlock();

  pollfd descriptors[] = {{wake_descriptor_, POLLIN}, {transport_.event_descriptor(), POLLIN}};
  const timespec timeout{limit / 1s, limit % 1s / 1ns};
  ppoll(descriptors, stands_by ? 1 : 2, &timeout, nullptr);
  eventfd_t ignored = 0;
  if (descriptors[0].revents != 0) eventfd_read(wake_descriptor_, &ignored);

  lock.lock();
  rest_ = Rest::awake;
}

void Cluster::wake_protocol_thread() {
  if (rest_ == Rest::awake || (rest_ == Rest::standing_by && has_helper_)) return;
  rest_ = Rest::awake;
  eventfd_write(wake_descriptor_, 1);
}

}  // namespace cojvm::dsm
