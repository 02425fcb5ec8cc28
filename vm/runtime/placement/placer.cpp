#include "vm/runtime/placement/placer.hpp"

#include <random>
#include <thread>

#include "base/counters.hpp"
#include "dsm/topology.hpp"
#include "vm/runtime/cluster/calls.hpp"
#include "vm/runtime/directory/directory.hpp"
#include "vm/runtime/library.hpp"

namespace cojvm::vm {
namespace {

using Clock = std::chrono::steady_clock;

constexpr std::chrono::milliseconds kInterval{25}, kStressInterval{2};
/// With very many threads, the interval grows to so many times the processor time that reading their clocks takes.
constexpr unsigned kIntervalPerReading = 100;
constexpr std::size_t kMostLoggedMoves = 200;

base::Counter moves_ordered("moves_ordered");

std::mutex log_mutex;
std::vector<LoggedMove>& move_log() {
  static auto& moves = *new std::vector<LoggedMove>;
  return moves;
}

/// The threads that `take_in_lone_thread` has taken in, and of which the placer is yet to learn.
std::mutex lone_threads_mutex;
std::vector<ThreadId> lone_threads;

struct Order {
  ThreadId thread;
  std::uint64_t node;
};

/// One carrier's figures since it started.
struct Reading {
  ThreadId thread;
  std::int64_t computing, delayed;
  std::uint32_t is_movable;
  /// Only in the collector's reading, which comes first: those of its node, but for the one that reads.
  std::int32_t ready_threads = 0;
};

ThreadId collector_of(NodeId node) { return thread_id_on(node, 0); }

unsigned count_cores(JavaThread& /*thread*/) {
  const cpu_set_t cores = dsm::allowed_cores();
  return std::min<unsigned>(CPU_COUNT(&cores), dsm::single_node_topology().cluster_cores);
}

std::vector<Reading> order_and_read(JavaThread& /*thread*/, const std::vector<Order>& orders) {
  for (const Order& order : orders) {
    with_thread(order.thread, [&](JavaThread& carrier) {
      carrier.itinerary.order(static_cast<NodeId>(order.node), the_vm.node->self());
    });
  }
  std::vector<Reading> readings{{collector_of(the_vm.node->self()), base::nanoseconds_in(base::Activity::collection), 0,
                                 0, dsm::ready_threads - 1}};
  for_each_thread([&](JavaThread& carrier) {
    if (carrier.thread_object == nullptr) return;
    const std::int64_t overhead = carrier.overheads.processor;
    readings.push_back({carrier.id, base::read_clock(carrier.cpu_clock) - overhead, carrier.overheads.delay,
                        carrier.itinerary.is_movable ? 1U : 0U});
  });
  return readings;
}

std::string name_of_local_thread(JavaThread& /*thread*/, ThreadId id) {
  Object* thread_object = nullptr;
  with_thread(id, [&](JavaThread& carrier) { thread_object = carrier.thread_object; });
  return thread_object != nullptr ? the_vm.library->name_of_thread(thread_object) : std::string();
}

std::vector<unsigned> cores_of_nodes(JavaThread& thread) {
  std::vector<unsigned> cores(the_vm.node->node_count());
  for (unsigned node = 0; node < cores.size(); ++node)
    cores[node] = consult_node<&count_cores>(thread, static_cast<NodeId>(node));
  return cores;
}

class Placer {
 public:
  explicit Placer(JavaThread& thread) : thread_(thread), balancer_(cores_of_nodes(thread)) {}

  [[noreturn]] void run() {
    const bool is_stressed = the_vm.options->stress.move_threads;
    for (Clock::time_point last = start_;;) {
      const std::int64_t processor_before = base::read_clock(thread_.cpu_clock);
      learn_of_lone_threads();
      std::map<ThreadId, Reading> totals = visit_nodes();
      const Clock::time_point now = Clock::now();
      const Balancer::Seconds interval = now - std::exchange(last, now);
      const std::vector<ThreadLoad> loads = loads_since_last(std::move(totals), interval);
      const std::vector<Move> moves = is_stressed ? at_random(loads) : balancer_.decide(loads, interval);
      for (const Move& move : moves) order(move);
      if (!moves.empty()) visit_nodes();
      const std::chrono::nanoseconds effort(base::read_clock(thread_.cpu_clock) - processor_before);
      thread_.sleep(Clock::now() + (is_stressed ? kStressInterval
                                                : std::max<Clock::duration>(kInterval, kIntervalPerReading * effort)));
    }
  }

 private:
  void learn_of_lone_threads() {
    const std::lock_guard lock(lone_threads_mutex);
    for (const ThreadId id : std::exchange(lone_threads, {})) {
      destinations_[id] = kFirstNode;
      totals_.try_emplace(id);  // So that its end is noticed.
      balancer_.forget(id);
    }
  }

  /// Repeats all orders, and adds up each live thread's carriers.
  std::map<ThreadId, Reading> visit_nodes() {
    std::vector<Order> orders;
    orders.reserve(destinations_.size());
    for (const auto& [id, node] : destinations_) orders.push_back({id, raw(node)});
    std::map<ThreadId, Reading> totals;
    for (unsigned node = 0; node < the_vm.node->node_count(); ++node) {
      const std::vector<Reading> readings = consult_node<&order_and_read>(thread_, static_cast<NodeId>(node), orders);
      balancer_.note_ready_threads(static_cast<NodeId>(node), readings.front().ready_threads);
      for (const Reading& reading : readings) {
        Reading& total = totals[reading.thread];
        total.computing += reading.computing;
        total.delayed += reading.delayed;
        total.is_movable |= reading.is_movable;
      }
    }
    return totals;
  }

  std::vector<ThreadLoad> loads_since_last(std::map<ThreadId, Reading> totals, Balancer::Seconds interval) {
    const auto share = [&](std::int64_t nanoseconds) {
      return std::chrono::nanoseconds(std::max<std::int64_t>(nanoseconds, 0)) / interval;
    };
    std::vector<ThreadLoad> loads;
    for (const auto& [id, total] : totals) {
      const auto before = totals_.extract(id);
      if (before.empty() || before.mapped().computing == total.computing) continue;
      const auto destination = destinations_.find(id);
      loads.push_back({id, destination != destinations_.end() ? destination->second : birthplace_of(id),
                       total.is_movable != 0, share(total.computing - before.mapped().computing),
                       share(total.delayed - before.mapped().delayed), id == collector_of(birthplace_of(id))});
    }
    for (const auto& [ended, total] : std::exchange(totals_, std::move(totals))) {
      balancer_.forget(ended);
      destinations_.erase(ended);
    }
    return loads;
  }

  std::vector<Move> at_random(std::span<const ThreadLoad> loads) {
    std::vector<Move> moves;
    for (const ThreadLoad& load : loads) {
      const auto node = static_cast<NodeId>(random_() % the_vm.node->node_count());
      if (load.is_movable && node != load.node) moves.push_back({load.thread, load.node, node, MoveReason::stress});
    }
    return moves;
  }

  void order(const Move& move) {
    destinations_[move.thread] = move.to;
    moves_ordered.add();
    if (!wants_statistics() || move_log().size() >= kMostLoggedMoves) return;
    std::string name = ask_node<&name_of_local_thread>(thread_, birthplace_of(move.thread), move.thread);
    const std::lock_guard lock(log_mutex);
    move_log().push_back({move, std::move(name), Balancer::Seconds(Clock::now() - start_).count()});
  }

  JavaThread& thread_;
  const Clock::time_point start_ = Clock::now();
  Balancer balancer_;
  std::map<ThreadId, Reading> totals_;
  /// Of the live threads that have ever been told to move.
  std::map<ThreadId, NodeId> destinations_;
  std::minstd_rand random_{std::random_device()()};
};

}  // namespace

void start_placer() {
  static std::atomic<bool> is_started{false};
  if (!moves_threads() || is_started.exchange(true)) return;
  is_started = try_start_vm_thread("placer", [](JavaThread& thread) {
    dsm::set_duty(dsm::Duty::serving);
    Placer(thread).run();
  });
}

bool take_in_lone_thread(JavaThread& thread, Object* thread_object) {
  constexpr unsigned kMostLooks = 6, kIdleLooks = 2;
  constexpr std::chrono::microseconds kBetweenLooks{100};
  const bool is_idle = thread.blocked([&] {
    unsigned idle_looks = 0;
    for (unsigned look = 0; look < kMostLooks && idle_looks < kIdleLooks; ++look) {
      std::this_thread::sleep_for(kBetweenLooks);
      if (directory().threads.program_threads() > 2) return false;
      idle_looks = dsm::ready_threads == 0 ? idle_looks + 1 : 0;
    }
    return idle_looks == kIdleLooks;
  });
  if (!is_idle) return false;
  directory().threads.relocate(thread_object, kFirstNode);
  const std::lock_guard lock(lone_threads_mutex);
  lone_threads.push_back(thread.id);
  return true;
}

std::vector<LoggedMove> logged_moves() {
  const std::lock_guard lock(log_mutex);
  return move_log();
}

}  // namespace cojvm::vm
