#include "tests/hlrc/simulation.hpp"

#include <memory>
#include <random>
#include <set>

#include "tests/hlrc/checker.hpp"

namespace cojvm::test {
namespace {

using hlrc::PageKind;
using hlrc::Protection;
using hlrc::Right;
using hlrc::TokenKey;

constexpr std::uint32_t kPageBytes = 512;
constexpr std::uint64_t kBaseAddress = 0x2000'0000'0000;
constexpr std::array kSliceKinds{PageKind::references, PageKind::references, PageKind::references, PageKind::references,
                                 PageKind::bytes8,     PageKind::bytes8,     PageKind::bytes8,     PageKind::bytes4,
                                 PageKind::bytes2,     PageKind::bytes1,     PageKind::unused};
constexpr unsigned kUsedPagesPerSlice = kSliceKinds.size() - 1;
constexpr unsigned kOperations = 1500;
constexpr std::uint64_t kMaxSteps = 20'000'000;

struct Location {
  std::uint64_t offset;
  PageKind kind;

  std::size_t width() const { return std::size_t{1} << std::min(raw(kind) - raw(PageKind::bytes1), 3); }
};

struct Step {
  enum class Kind : std::uint8_t { read, write, read_volatile, write_volatile, take, give, begin_kernel, end_kernel };
  Kind kind;
  Location location{};
  TokenKey key{};
  Right right = Right::none;
};

struct SimulatedThread {
  unsigned node;
  std::deque<Step> steps;
  /// The accesses between `begin_kernel` and `end_kernel` are made on its device.
  std::unique_ptr<SimulatedLaunch> launch;
};

class Simulation {
 public:
  Simulation(std::uint64_t seed, Sabotage sabotage)
      : random_(seed),
        geometry_{pick_node_count(), kPageBytes, kSliceKinds.size(), kBaseAddress},
        threads_per_node_(geometry_.nodes > 16 ? 1 : 1 + below(3)),
        checker_(geometry_.nodes * threads_per_node_),
        channels_(geometry_.nodes * geometry_.nodes),
        delivery_percent_(10 + below(70)),
        racy_percent_(below(4) * 25),
        stranger_write_percent_(chance(50) ? 50 : 3),
        kernel_percent_(chance(50) ? 0 : 10 + below(80)) {
    hlrc::Limits limits =
        chance(30) ? hlrc::Limits{.boundaries = 12 + below(12), .cached_pages = 6, .twins = 2, .batch_pages = 2}
                   : hlrc::Limits{.twins = 64, .batch_pages = 6};
    if (limits.twins > 2 && chance(30)) limits = {.boundaries = 24, .twins = 2, .most_twins = 16, .batch_pages = 4};
    if (chance(50)) limits.few_pages = 0;
    limits.least_claiming_bytes = 0;
    for (unsigned node = 0; node < geometry_.nodes; ++node) add_node(node, limits, sabotage);
    const bool defers = chance(30);
    for (const auto& node : nodes_) node->defers = defers;
    for (Channel& channel : channels_) channel.percent_speed = chance(20) ? 3 : 100;
    choose_locations();
  }

  void run() {
    for (std::uint64_t step = 0; operations_left_ > 0 || !is_quiet(); ++step) {
      if (step == kMaxSteps) throw Violation("no progress");
      if (!busy_channels_.empty() && chance(delivery_percent_)) {
        deliver_one();
      } else if (SimulatedNode& node = *nodes_[below(geometry_.nodes)]; node.has_token_messages() && chance(50)) {
        node.handle_tokens();
      } else if (below(2000) == 0) {
        nodes_[below(geometry_.nodes)]->protocol().publish();
      } else {
        run_thread(below(threads_.size()));
      }
      if (operations_left_ == 0 && !has_final_reads_ && is_quiet()) add_final_reads();
    }
  }

  SimulatedDevices::Fates kernel_pages() const { return kernel_pages_; }
  unsigned node_count() const { return geometry_.nodes; }
  std::uint64_t times(hlrc::Event event) const {
    std::uint64_t sum = 0;
    for (const auto& node : nodes_) sum += node->times(event);
    return sum;
  }

 private:
  struct Channel {
    std::deque<base::Bytes> messages;
    unsigned percent_speed;
  };

  unsigned below(std::size_t bound) { return random_() % bound; }
  bool chance(unsigned percent) { return below(100) < percent; }
  std::uint16_t pick_node_count() {
    if (chance(3)) return kMaxNodes;
    return chance(10) ? 2 + below(kMaxNodes - 1) : 2 + below(5);
  }

  void add_node(unsigned node, const hlrc::Limits& limits, Sabotage sabotage) {
    const auto transmit = [this, node](NodeId to, base::Bytes message) {
      const unsigned index = node * geometry_.nodes + raw(to);
      if (channels_[index].messages.empty()) busy_channels_.push_back(index);
      channels_[index].messages.push_back(std::move(message));
    };
    const auto interleave = [this, node] {
      while (chance(50)) try_access(node * threads_per_node_ + below(threads_per_node_));
    };
    const auto id = static_cast<NodeId>(node);
    nodes_.push_back(std::make_unique<SimulatedNode>(
        geometry_, limits, id, sabotage,
        SimulatedNode::Surroundings{transmit, interleave, [this](unsigned percent) { return chance(percent); },
                                    [this](TokenKey key) { return page_of(key); }}));
    for (unsigned page = 0; page < kUsedPagesPerSlice; ++page) {
      const bool disguised = sabotage == Sabotage::unguarded_references && kSliceKinds[page] == PageKind::references;
      nodes_.back()->protocol().allocate({geometry_.first_page_of(id) + page, 1},
                                         disguised ? PageKind::bytes8 : kSliceKinds[page]);
    }
    devices_.push_back(
        std::make_unique<SimulatedDevices>(*nodes_.back(), geometry_, sabotage, kernel_pages_, interleave));
    for (unsigned thread = 0; thread < threads_per_node_; ++thread) threads_.push_back({node});
  }

  hlrc::PageId page_of(TokenKey key) {
    const std::size_t index = raw(key);
    const Location& location =
        index < guarded_.size() ? guarded_[index][below(guarded_[index].size())] : volatiles_[index - guarded_.size()];
    return static_cast<hlrc::PageId>(location.offset / kPageBytes);
  }

  // Few slots on few pages, so that threads often meet in a page, in a word, and in a slot.
  void choose_locations() {
    std::set<std::uint64_t> taken;
    const auto fresh_location = [&] {
      for (;;) {
        const unsigned page = below(kUsedPagesPerSlice);
        const unsigned home = below(std::min<unsigned>(geometry_.nodes, 5));
        Location location{(home * kSliceKinds.size() + page) * kPageBytes, kSliceKinds[page]};
        location.offset += chance(70) ? below(4) * location.width() : kPageBytes - (1 + below(4)) * location.width();
        if (taken.insert(location.offset).second) return location;
      }
    };
    std::generate_n(std::back_inserter(volatiles_), 1 + below(10), fresh_location);
    std::generate_n(std::back_inserter(racy_), 4 + below(30), fresh_location);
    guarded_.resize(1 + below(4));
    for (std::vector<Location>& locations : guarded_)
      std::generate_n(std::back_inserter(locations), 1 + below(10), fresh_location);
    released_.resize(guarded_.size() + volatiles_.size());
  }

  void plan_accesses(SimulatedThread& thread, const std::vector<Location>& locations) {
    const bool is_kernel = chance(kernel_percent_);
    if (is_kernel) thread.steps.push_back({Step::Kind::begin_kernel});
    for (unsigned count = 1 + below(5); count > 0; --count) {
      const Location& location = locations[below(locations.size())];
      // Each page has a favourite writer, who changes now and then, so that homes keep moving.
      const bool is_favourite =
          (location.offset / kPageBytes + operations_left_ / 300) % std::min<unsigned>(geometry_.nodes, 6) ==
          thread.node;
      const bool writes = chance(is_favourite ? 70 : stranger_write_percent_);
      thread.steps.push_back({writes ? Step::Kind::write : Step::Kind::read, location});
    }
    if (is_kernel) thread.steps.push_back({Step::Kind::end_kernel});
  }

  void plan_operation(SimulatedThread& thread) {
    if (chance(racy_percent_)) return plan_accesses(thread, racy_);
    const unsigned index = below(released_.size());
    const bool is_lock = index < guarded_.size();
    const Right right = is_lock || chance(40) ? Right::write : Right::read;
    thread.steps.push_back({.kind = Step::Kind::take, .key = TokenKey{index}, .right = right});
    if (is_lock) {
      plan_accesses(thread, guarded_[index]);
    } else {
      thread.steps.push_back({right == Right::write ? Step::Kind::write_volatile : Step::Kind::read_volatile,
                              volatiles_[index - guarded_.size()]});
    }
    thread.steps.push_back({.kind = Step::Kind::give, .key = TokenKey{index}, .right = right});
  }

  // No write may have been lost: one thread takes every lock, and reads all that it guards.
  void add_final_reads() {
    has_final_reads_ = true;
    std::deque<Step>& steps = threads_[below(threads_.size())].steps;
    for (unsigned lock = 0; lock < guarded_.size(); ++lock) {
      steps.push_back({.kind = Step::Kind::take, .key = TokenKey{lock}, .right = Right::write});
      for (const Location& location : guarded_[lock]) steps.push_back({Step::Kind::read, location});
      steps.push_back({.kind = Step::Kind::give, .key = TokenKey{lock}, .right = Right::write});
    }
  }

  void run_thread(unsigned index) {
    SimulatedThread& thread = threads_[index];
    if (thread.steps.empty()) {
      if (operations_left_ == 0) return;
      --operations_left_;
      plan_operation(thread);
    }
    SimulatedNode& node = *nodes_[thread.node];
    const Step step = thread.steps.front();
    if (step.kind == Step::Kind::take) {
      if (!node.try_use(step.key, step.right)) return;
      check_exclusion(thread.node, step);
      checker_.acquire(index, released_[raw(step.key)]);
      thread.steps.pop_front();
    } else if (step.kind == Step::Kind::give) {
      if (step.right == Right::write) checker_.release(index, released_[raw(step.key)]);
      thread.steps.pop_front();
      node.end_use(step.key);
    } else if (step.kind == Step::Kind::begin_kernel) {
      if (thread.launch == nullptr) return try_to_launch(thread);
      if (thread.launch->prepare()) thread.steps.pop_front();
    } else if (step.kind == Step::Kind::end_kernel) {
      if (!thread.launch->finish()) return;
      thread.launch.reset();
      thread.steps.pop_front();
    } else if (!try_access(index)) {
      node.fault(step.location.offset);
    }
  }

  void try_to_launch(SimulatedThread& thread) {
    const auto device = static_cast<hlrc::DeviceId>(below(SimulatedDevices::kCount));
    if (devices_[thread.node]->is_busy(device)) return;
    std::vector<SimulatedLaunch::Slot> slots;
    for (auto step = thread.steps.begin() + 1; step->kind != Step::Kind::end_kernel; ++step)
      slots.push_back({step->location.offset, step->location.width(), step->kind == Step::Kind::write});
    thread.launch = std::make_unique<SimulatedLaunch>(*devices_[thread.node], device, std::move(slots));
  }

  void check_exclusion(unsigned user, const Step& step) {
    for (unsigned node = 0; node < geometry_.nodes; ++node) {
      if (node != user &&
          nodes_[node]->right_to(step.key) >= (step.right == Right::write ? Right::read : Right::reserved)) {
        throw Violation(fmt::format("nodes {} and {} both have token {}", user, node, raw(step.key)));
      }
    }
  }

  /// Does the thread's next step if it is an access that the MMU allows.
  bool try_access(unsigned index) {
    SimulatedThread& thread = threads_[index];
    if (thread.steps.empty() || thread.steps.front().kind >= Step::Kind::take) return false;
    const auto [kind, location, key, right] = thread.steps.front();
    const bool writes = kind == Step::Kind::write || kind == Step::Kind::write_volatile;
    const bool is_in_kernel = thread.launch != nullptr;
    std::uint8_t* memory =
        is_in_kernel ? thread.launch->on_device(location.offset)
                     : nodes_[thread.node]->try_access(location.offset, writes ? Protection::write : Protection::read);
    if (memory == nullptr) return false;
    thread.steps.pop_front();
    std::uint64_t value = 0;
    if (writes) {
      const bool is_reference = !is_in_kernel && location.kind == PageKind::references && chance(60);
      value = is_reference ? kBaseAddress + ++references_ : new_number(location);
      std::memcpy(memory, &value, location.width());
      checker_.write(index, location.offset, value);
      return true;
    }
    std::memcpy(&value, memory, location.width());
    if (kind == Step::Kind::read_volatile) checker_.read_latest(index, location.offset, value);
    const Clock* before_write = checker_.read(index, location.offset, value);
    // The rule for racy references: a thread that sees one sees all that its writer did before.
    if (before_write != nullptr && geometry_.may_be_reference(value) && !is_in_kernel)
      checker_.acquire(index, *before_write);
    return true;
  }

  /// Spread over all of the slot's bytes, so that a blend of two values is no value.
  std::uint64_t new_number(const Location& location) {
    if (chance(20)) return below(2);  // Writes that undo each other leave a page equal to its twin.
    return (random_() | std::uint64_t{1} << 63) >> (64 - 8 * location.width());
  }

  void deliver_one() {
    const unsigned position = below(busy_channels_.size());
    const unsigned index = busy_channels_[position];
    Channel& channel = channels_[index];
    if (!chance(channel.percent_speed)) return;
    base::Bytes message = std::move(channel.messages.front());
    channel.messages.pop_front();
    if (channel.messages.empty()) busy_channels_.erase(busy_channels_.begin() + position);
    nodes_[index % geometry_.nodes]->receive(static_cast<NodeId>(index / geometry_.nodes), message);
  }

  bool is_quiet() const {
    return busy_channels_.empty() && std::ranges::none_of(nodes_, &SimulatedNode::has_token_messages) &&
           std::ranges::all_of(threads_, [](const auto& thread) { return thread.steps.empty(); });
  }

  std::mt19937_64 random_;
  hlrc::Geometry geometry_;
  unsigned threads_per_node_;
  Checker checker_;
  std::vector<Channel> channels_;
  unsigned delivery_percent_;
  unsigned racy_percent_;
  unsigned stranger_write_percent_;
  unsigned kernel_percent_;
  SimulatedDevices::Fates kernel_pages_;
  std::vector<unsigned> busy_channels_;
  std::vector<std::unique_ptr<SimulatedNode>> nodes_;
  std::vector<std::unique_ptr<SimulatedDevices>> devices_;
  std::vector<SimulatedThread> threads_;
  std::vector<Location> volatiles_;
  std::vector<Location> racy_;
  std::vector<std::vector<Location>> guarded_;  // By lock.
  std::vector<Clock> released_;                 // By token: the locks, then the volatiles.
  unsigned operations_left_ = kOperations;
  std::uint64_t references_ = 0;
  bool has_final_reads_ = false;
};

}  // namespace

Outcome simulate(std::uint64_t seed, Sabotage sabotage) {
  Simulation simulation(seed, sabotage);
  Outcome outcome{.nodes = simulation.node_count()};
  try {
    simulation.run();
  } catch (const Violation& violation) {
    outcome.violation = violation.what();
  }
  for (const hlrc::Event event :
       {hlrc::Event::diff_sent, hlrc::Event::fetch_overtaken, hlrc::Event::cache_shed, hlrc::Event::page_evicted,
        hlrc::Event::page_pushed, hlrc::Event::home_moved, hlrc::Event::page_updated}) {
    outcome.events[event] = simulation.times(event);
  }
  outcome.kernel_pages = simulation.kernel_pages();
  return outcome;
}

}  // namespace cojvm::test
