#include "dsm/cluster.hpp"

#include <malloc.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include <cstdio>
#include <fstream>

#include "base/activity.hpp"
#include "base/counters.hpp"

namespace cojvm::dsm {
namespace {

// In the order of hlrc::Event.
base::Counter event_counters[] = {base::Counter("page_fetches"),      base::Counter("twins"),
                                  base::Counter("diffs_sent"),        base::Counter("write_notices_received"),
                                  base::Counter("fetches_overtaken"), base::Counter("cache_sheds"),
                                  base::Counter("pages_evicted"),     base::Counter("pages_with_tokens"),
                                  base::Counter("homes_moved"),       base::Counter("array_diffs_sent"),
                                  base::Counter("array_bytes_sent"),  base::Counter("pages_updated")};
base::Counter bytes_sent("bytes_sent");
base::Counter messages("messages_sent");
base::Counter page_faults("page_faults");

constexpr int kLargestPooledMessageBytes = 8 << 20;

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
      cores_(topology.cores_on_host / topology.nodes_on_host),
      space_(space),
      clock_(topology.clock_offset, topology.clock_epoch),
      wake_descriptor_(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)),
      transport_(wire_up, options.several_hosts),
      protocol_(space.geometry(), limits_for(options), self_, *this),
      escapes_(space.slice_of(self_)),
      delayed_until_(nodes_),
      random_(std::random_device()()),
      fault_handler_(space.whole(), [this](std::uintptr_t address) { return resolve_fault(address); }) {
  // Messages reuse their memory, instead of getting fresh pages from the kernel each time.
  mallopt(M_MMAP_THRESHOLD, kLargestPooledMessageBytes);
  mallopt(M_TRIM_THRESHOLD, 4 * kLargestPooledMessageBytes);
}

Cluster::~Cluster() {
  stopping_ = true;
  eventfd_write(wake_descriptor_, 1);
  if (thread_.joinable()) thread_.join();
  close(wake_descriptor_);
}

void Cluster::start() {
  is_started_ = true;
  thread_ = std::thread([this] { run(); });
}

bool Cluster::resolve_fault(std::uintptr_t address) {
  const hlrc::PageId page = AddressSpace::page_of(address);
  page_faults.add();
  const base::ScopedActivity activity(base::Activity::page, address);
  std::unique_lock lock(mutex_);
  if (protocol_.protection(page) == hlrc::Protection::write) return false;
  bool starved = false;
  while (protocol_.on_fault(page) == hlrc::Fault::pending) {
    lock.unlock();
    help_until(
        [&] { return with_protocol([&](const hlrc::Protocol& protocol) { return !protocol.is_pending(page); }); },
        Place::fault_handler);
    lock.lock();
    wait_ended_.wait(lock, [&] { return !protocol_.is_pending(page); });
    if (protocol_.protection(page) != hlrc::Protection::none) break;
    if (!std::exchange(starved, true)) ++starved_threads_;
  }
  lock.unlock();
  if (starved) --starved_threads_;
  return true;
}

void Cluster::send(NodeId to, Channel channel, base::Bytes payload, Ordering ordering,
                   std::optional<hlrc::PageId> wanted) {
  COJVM_CHECK(to != self_ && raw(to) < nodes_, "node {} cannot send to node {}", raw(self_), raw(to));
  payload.push_back(raw(channel));
  const std::lock_guard lock(mutex_);
  ++messages_sent_[raw(channel)];
  escapes_.note_message(payload);
  if (wanted) return protocol_.send_with_page(to, std::move(payload), *wanted);
  protocol_.send(to, std::move(payload), ordering);
}

void Cluster::transmit(NodeId to, base::Bytes message) {
  messages.add();
  bytes_sent.add(message.size());
  transport_.send(to, clock_.read(), std::move(message));
  if (transport_.has_transfers()) wake_protocol_thread();
}

void Cluster::deliver(NodeId from, base::ByteView payload) {
  COJVM_CHECK(!payload.empty(), "node {} sent a message without a channel", raw(from));
  if (payload.back() >= kChannels) {
    timers_.emplace(Clock::time_point{},
                    [this, from, control = Control{payload.back()}] { on_control(from, control); });
  } else {
    deliveries_.push_back({from, base::Bytes(payload.begin(), payload.end())});
  }
}

void Cluster::references_leaving(hlrc::PageId page) {
  escapes_.note_words(
      {reinterpret_cast<const std::uintptr_t*>(space_.writable(page)), kPageBytes / sizeof(std::uintptr_t)});
}

void Cluster::count(hlrc::Event event, std::uint64_t times) { event_counters[raw(event)].add(times); }

void Cluster::call_at(Clock::time_point time, std::function<void()> action) {
  const std::lock_guard lock(mutex_);
  timers_.emplace(time, std::move(action));
  wake_protocol_thread();
}

void Cluster::let_homes_move(bool allowed) {
  std::unique_lock lock(mutex_);
  protocol_.allow_moves(allowed);
  wait_ended_.wait(lock, [&] { return allowed || !protocol_.is_moving_homes(); });
}

std::vector<std::uintptr_t> Cluster::escaped_addresses(std::size_t skip) {
  const std::lock_guard lock(mutex_);
  protocol_.close_interval();
  const std::span<const std::uintptr_t> news = escapes_.all().subspan(skip);
  return {news.begin(), news.end()};
}

void Cluster::forget_escapes(const std::function<bool(std::uintptr_t)>& is_dead) {
  const std::lock_guard lock(mutex_);
  escapes_.forget(is_dead);
}

void Cluster::send_control(NodeId to, Control control) { protocol_.send(to, {raw(control)}, Ordering::plain); }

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
