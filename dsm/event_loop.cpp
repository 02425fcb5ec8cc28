#include "dsm/event_loop.hpp"

#include <poll.h>
#include <sys/eventfd.h>
#include <sys/prctl.h>
#include <unistd.h>

#include <utility>

#include "base/activity.hpp"
#include "base/counters.hpp"
#include "dsm/topology.hpp"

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
constexpr Clock::duration kLongestSleep = 1h;

base::Counter polling_nanoseconds("polling_nanoseconds");

}  // namespace

EventLoop::EventLoop(ProtocolMutex& mutex, Transport& transport, Dispatcher& dispatcher, unsigned cores,
                     Receive receive)
    : mutex_(mutex),
      transport_(transport),
      dispatcher_(dispatcher),
      cores_(cores),
      receive_(std::move(receive)),
      wake_descriptor_(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)) {}

EventLoop::~EventLoop() {
  stopping_ = true;
  eventfd_write(wake_descriptor_, 1);
  if (thread_.joinable()) thread_.join();
  close(wake_descriptor_);
}

void EventLoop::start() {
  is_started_ = true;
  thread_ = std::thread([this] { run(); });
}

void EventLoop::run() {
  prctl(PR_SET_NAME, "cojvm-protocol");
  prctl(PR_SET_TIMERSLACK, 1000UL);
  set_duty(Duty::serving);
  while (!stopping_) {
    const bool worked = !has_helper_ && timed_work();
    if (is_helped() || (!worked && !poll())) sleep();
  }
}

bool EventLoop::timed_work() {
  const auto start = Clock::now();
  const bool worked = work(Place::ordinary_code);
  if (!worked) return false;
  base::record({base::Activity::handler, start, Clock::now(), 0});
  failed_to_arm_ = false;
  return true;
}

bool EventLoop::work(Place place) {
  const std::lock_guard lock(receiver_mutex_);
  const bool received = receive_();
  const bool handled = dispatcher_.run(place);
  const bool ran_timer = place == Place::ordinary_code && run_timer();
  return received || handled || ran_timer;
}

bool EventLoop::poll() {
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

void EventLoop::help_until(const std::function<bool()>& is_done, Place place) {
  // A helper would take the core from a rival and, once that had it back, keep the protocol thread from receiving.
  const int rivals = ready_threads - (place == Place::fault_handler ? 1 : 0);
  if (cores_ == 0 || std::cmp_greater_equal(rivals, cores_)) return;
  if (!is_started_ || is_done() || has_helper_.exchange(true)) return;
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
void EventLoop::end_help(Clock::time_point start, bool is_done) {
  const std::lock_guard receiver_lock(receiver_mutex_);
  const std::lock_guard lock(mutex_);
  const auto now = Clock::now();
  const bool came_back_soon = start - std::exchange(last_help_end_, now) < kBurstGap;
  quick_helps_ = came_back_soon && is_done ? quick_helps_ + 1 : 0;
  const bool has_work_soon = !dispatcher_.is_empty() || time_to_next_timer() <= kStandByTime;
  const bool is_in_burst = quick_helps_ >= kHelpsInBurst && !has_work_soon;
  helper_expected_until_ = is_in_burst ? now + kBurstGap : Clock::time_point{};
  has_helper_ = false;
  if (is_in_burst || (rest_ != Rest::standing_by && dispatcher_.is_empty())) return;
  rest_ = Rest::awake;
  eventfd_write(wake_descriptor_, 1);
}

bool EventLoop::is_helped() const { return has_helper_ || Clock::now() < helper_expected_until_.load(); }

bool EventLoop::run_timer() {
  std::unique_lock lock(mutex_);
  if (timers_.empty() || timers_.begin()->first > Clock::now()) return false;
  const std::function<void()> action = std::move(timers_.extract(timers_.begin()).mapped());
  lock.unlock();
  action();
  return true;
}

Clock::duration EventLoop::time_to_next_timer() const {
  return timers_.empty() ? kLongestSleep : timers_.begin()->first - Clock::now();
}

// While it stands by, the transport is not armed: a sender then makes no system call, and wakes nobody.
void EventLoop::sleep() {
  std::unique_lock receiver_lock(receiver_mutex_, std::try_to_lock);
  std::unique_lock lock(mutex_);
  const bool stands_by = is_helped();
  Clock::duration limit = kStandByTime;
  if (!stands_by) {
    if (!receiver_lock || !dispatcher_.is_empty()) return;
    limit = time_to_next_timer();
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

void EventLoop::wake() {
  if (rest_ == Rest::awake || (rest_ == Rest::standing_by && has_helper_)) return;
  rest_ = Rest::awake;
  eventfd_write(wake_descriptor_, 1);
}

}  // namespace cojvm::dsm
