#include "dsm/cluster.hpp"

#include <malloc.h>

#include <cstdio>
#include <fstream>
#include <utility>

#include "base/activity.hpp"
#include "base/counters.hpp"
#include "dsm/epoch.hpp"

namespace cojvm::dsm {
namespace {

using namespace std::chrono_literals;

// In the order of hlrc::Event.
base::Counter event_counters[] = {base::Counter("page_fetches"),      base::Counter("twins"),
                                  base::Counter("diffs_sent"),        base::Counter("write_notices_received"),
                                  base::Counter("fetches_overtaken"), base::Counter("cache_sheds"),
                                  base::Counter("pages_evicted"),     base::Counter("pages_with_tokens"),
                                  base::Counter("homes_moved"),       base::Counter("array_diffs_sent"),
                                  base::Counter("array_bytes_sent"),  base::Counter("pages_updated"),
                                  base::Counter("acquires")};
base::Counter bytes_sent("bytes_sent");
base::Counter messages("messages_sent");
base::Counter page_faults("page_faults");

constexpr int kLargestPooledMessageBytes = 8 << 20;
constexpr auto kStarvationGrace = 2ms;
constexpr auto kPublishPeriodPerNode = 10ms;
// A release makes each dirty page fault again. Waiting this long per page keeps that cost to a few per cent.
constexpr auto kPublishDelayPerPage = 500us;
constexpr auto kMaxPublishDelay = 2s;
// Under --stress=delay-messages.
constexpr unsigned kMessagesPerDelay = 16;
constexpr auto kLongestDelay = 1000us;

hlrc::Limits limits_for(const base::Options& options) {
  if (options.stress.tiny_page_cache) return {.boundaries = 128, .cached_pages = 128, .twins = 8, .batch_pages = 8};
  std::size_t kernel_limit = 65530;
  std::ifstream("/proc/sys/vm/max_map_count") >> kernel_limit;
  hlrc::Limits limits{.boundaries = kernel_limit / 2};  // Twins, thread stacks, libraries and code need the rest.
  limits.most_twins = std::max<std::size_t>(limits.twins, 2 * options.max_heap_bytes / kPageBytes);
  if (options.cache_bytes != 0) {
    const std::size_t pages = options.cache_bytes / kPageBytes;
    limits.twins = std::clamp<std::size_t>(pages / 4, limits.batch_pages, limits.twins);
    limits.most_twins = limits.twins;
    limits.cached_pages = std::max<std::size_t>(pages, 4 * limits.batch_pages) - limits.twins;
  }
  return limits;
}

}  // namespace

Cluster::Cluster(const base::Options& options, const WireUp& wire_up, AddressSpace& space, const Topology& topology)
    : self_(wire_up.self()),
      nodes_(options.nodes),
      delays_messages_(options.stress.delay_messages),
      verifies_pages_(options.stress.tiny_page_cache),
      space_(space),
      clock_(topology.clock_offset, topology.clock_epoch),
      transport_(wire_up, options.several_hosts),
      sharing_(space.geometry(), limits_for(options), self_, *this),
      delayed_until_(nodes_),
      random_(std::random_device()()),
      fault_handler_(space.whole(), [this](std::uintptr_t address) { return resolve_fault(address); }),
      loop_(mutex_, transport_, dispatcher_, topology.cores_on_host / topology.nodes_on_host,
            [this] { return receive(); }) {
  // Messages reuse their memory, instead of getting fresh pages from the kernel each time.
  mallopt(M_MMAP_THRESHOLD, kLargestPooledMessageBytes);
  mallopt(M_TRIM_THRESHOLD, 4 * kLargestPooledMessageBytes);
}

void Cluster::start() {
  call_at({}, [this] { publish_in_background(); });
  loop_.start();
}

bool Cluster::resolve_fault(std::uintptr_t address) {
  const hlrc::PageId page = page_of(address);
  page_faults.add();
  const base::ScopedActivity activity(base::Activity::page, address);
  std::unique_lock lock(mutex_);
  if (sharing_.protocol().protection(page) == hlrc::Protection::write) return false;
  bool starved = false;
  while (sharing_.protocol().on_fault(page) == hlrc::Fault::pending) {
    lock.unlock();
    const auto has_arrived = [&] {
      const std::lock_guard relock(mutex_);
      return !sharing_.protocol().is_pending(page);
    };
    loop_.help_until(has_arrived, Place::fault_handler);
    lock.lock();
    wait_ended_.wait(lock, [&] { return !sharing_.protocol().is_pending(page); });
    if (sharing_.protocol().protection(page) != hlrc::Protection::none) break;
    if (!std::exchange(starved, true)) ++starved_threads_;
  }
  if (verifies_pages_) sharing_.verify_in_turn();
  lock.unlock();
  if (starved) --starved_threads_;
  return true;
}

bool Cluster::receive() {
  std::unique_lock lock(mutex_);
  const bool active = transport_.progress(arrived_);
  for (Transport::Message& message : arrived_) delays_messages_ ? admit_later(std::move(message)) : admit(message);
  arrived_.clear();
  const bool wakes_waiters = std::exchange(wait_has_ended_, false);
  lock.unlock();

  if (wakes_waiters) {
    wait_ended_.notify_all();
    let_starved_threads_run();
  }
  return active;
}

// Some messages are held up, and with them those that follow from the same node.
void Cluster::admit_later(Transport::Message message) {
  const bool is_held_up = random_() % kMessagesPerDelay == 0;
  const std::chrono::microseconds delay(is_held_up ? random_() % kLongestDelay.count() : 0);
  Clock::time_point& due = delayed_until_[raw(message.from)];
  due = std::max(due, Clock::now() + delay);
  loop_.add_timer(due, [this, message = std::move(message)] {
    const std::lock_guard lock(mutex_);
    admit(message);
  });
}

void Cluster::admit(const Transport::Message& message) {
  clock_.catch_up(message.sent_at);
  sharing_.protocol().receive(message.from, message.buffer.view());
  if (verifies_pages_) sharing_.verify_in_turn();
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

// Real programs poll plain flags between sleeps, so plain writes must become visible in the end.
void Cluster::publish_in_background() {
  const std::lock_guard lock(mutex_);
  const auto now = Clock::now();
  const auto delay =
      std::min<Clock::duration>(kPublishDelayPerPage * sharing_.protocol().dirty_pages(), kMaxPublishDelay);
  if (now - last_published_ >= delay) {
    sharing_.protocol().publish();
    last_published_ = now;
  }
  ++epoch;
  if (self_ == kFirstNode) clock_.follow_system_clock();
  loop_.add_timer(now + kPublishPeriodPerNode * std::max<int>(nodes_, 4), [this] { publish_in_background(); });
}

void Cluster::transmit(NodeId to, base::Bytes message) {
  messages.add();
  bytes_sent.add(message.size());
  transport_.send(to, clock_.read(), std::move(message));
  if (transport_.has_transfers()) loop_.wake();
}

void Cluster::deliver(NodeId from, base::ByteView payload) {
  COJVM_CHECK(!payload.empty(), "node {} sent a message without a channel", raw(from));
  if (payload.back() >= kChannels) {
    loop_.add_timer({}, [this, from, control = Control{payload.back()}] { on_control(from, control); });
  } else {
    dispatcher_.add(from, payload);
  }
}

void Cluster::count(hlrc::Event event, std::uint64_t times) {
  event_counters[raw(event)].add(times);
  if (event == hlrc::Event::acquired) ++epoch;
}

void Cluster::call_at(Clock::time_point time, std::function<void()> action) {
  const std::lock_guard lock(mutex_);
  loop_.add_timer(time, std::move(action));
  loop_.wake();
}

void Cluster::pin_homes() {
  std::unique_lock lock(mutex_);
  sharing_.protocol().pin_homes();
  wait_ended_.wait(lock, [&] { return !sharing_.protocol().is_moving_homes(); });
}

void Cluster::send_guests_home() {
  std::unique_lock lock(mutex_);
  sharing_.protocol().send_guests_home();
  wait_ended_.wait(lock, [&] { return !sharing_.protocol().is_moving_homes(); });
}

void Cluster::send_control(NodeId to, Control control) {
  sharing_.protocol().send(to, {raw(control)}, Ordering::plain);
}

void Cluster::on_control(NodeId from, Control control) {
  const std::lock_guard lock(mutex_);
  if (control == Control::expect_exit) {
    transport_.expect_disconnects();
    send_control(from, Control::expecting_exit);
  } else if (control == Control::expecting_exit) {
    ++expecting_exit_;
    exit_progressed_.notify_all();
  } else {
    COJVM_CHECK(control == Control::exit, "node {} sent a message on unknown channel {}", raw(from), raw(control));
    std::_Exit(0);
  }
}

void Cluster::shut_down(int own_status) {
  std::unique_lock lock(mutex_);
  transport_.expect_disconnects();
  for (std::uint16_t node = 1; node < nodes_; ++node) send_control(NodeId{node}, Control::expect_exit);
  exit_progressed_.wait(lock, [&] { return expecting_exit_ >= nodes_; });
  for (std::uint16_t node = 1; node < nodes_; ++node) send_control(NodeId{node}, Control::exit);
  // The lock stays taken, so nothing more is sent. A transfer to a node that has gone may never end.
  std::vector<Transport::Message> ignored;
  const auto deadline = Clock::now() + std::chrono::milliseconds(500);
  while (transport_.has_transfers() && Clock::now() < deadline) {
    if (!transport_.progress(ignored)) std::this_thread::yield();
  }
  std::_Exit(own_status);
}

}  // namespace cojvm::dsm
