#pragma once

#include <set>

#include "monitors/barriers.hpp"
#include "monitors/monitors.hpp"
#include "tests/hlrc/checker.hpp"
#include "tests/hlrc/runtime_world.hpp"

namespace cojvm::test {

/// Ends the process with the Violation's words, if `action` throws one.
void stop_on_violation(const std::function<void()>& action);

/// The real layers on one simulated node, and the VM's part towards them.
class Runtime final : heap::Client {
 public:
  Runtime(const base::Options& options, Site& site, World& world);

  /// Whether an object starts at an address of this node's slice. It may be marked just now.
  bool is_allocated(std::uintptr_t address) const;

  Site& site;
  std::uintptr_t granule_table = 0;
  threads::Registry threads;
  heap::Heap heap;
  monitors::Monitors monitors;
  /// Roots: the program's fixed objects, and those that have come in letters.
  std::vector<std::uintptr_t> statics;
  struct Letter {
    std::uintptr_t object;
    std::uint64_t serial;
  };
  std::deque<Letter> letters;

 private:
  const heap::Shape& shape_of(ClassId id) override;
  void visit_roots(const std::function<void(heap::Object*)>& visit) override;
  void references_cleared() override {}

  World& world_;
};

/// Random threads that lock, wait, use volatiles, meet at a barrier, allocate, and pass objects around, in phases that
/// the barrier separates. It checks:
///
/// - every read of shared data, by happens-before, and every volatile read, against the latest write;
/// - that a monitor has one owner, and that a wait ends as notified exactly if a notification chose it;
/// - that nobody passes the barrier before all have arrived and its action has run, and that each gets its own index;
/// - that a barrier with time limits breaks for all or for none;
/// - that every object that a thread can reach is still allocated, and is the one that was stored there;
/// - that no write to a narrow field disturbs its neighbour, and that no race tears a long;
/// - that a weak reference is cleared only if its referent is not otherwise reachable.
class Program {
 public:
  explicit Program(World& world);

  bool has_ended() const { return running_threads_ == 0; }

 private:
  class Actor;

  struct Lock {
    std::uintptr_t object = 0;
    std::vector<std::uintptr_t> guarded;
    Clock released;
    std::optional<unsigned> owner;
    std::deque<unsigned> wait_set;
  };
  struct Volatile {
    std::uintptr_t address = 0;
    Clock released;
  };

  World& world_;
  unsigned thread_count_;
  unsigned running_threads_;
  unsigned threads_set_up_ = 0;
  std::deque<Runtime> runtimes_;
  Checker checker_;

  std::vector<Lock> locks_;
  std::vector<Volatile> volatiles_;
  /// Slots for references, which threads use without synchronization.
  std::vector<std::uintptr_t> boxes_;
  /// An object with a long that all threads write, and a narrow field for each.
  std::uintptr_t record_ = 0;
  /// By thread: words that it writes before the barrier, for all to read after it.
  std::vector<std::vector<std::uintptr_t>> rows_;
  std::map<unsigned, std::uintptr_t> shelves_;  // By thread.
  /// A monitor at which threads wait, without a time limit, until all have come.
  Lock gate_;
  unsigned gate_arrivals_ = 0;

  std::uintptr_t barrier_ = 0;
  std::vector<Clock> barrier_clocks_;  // By generation, as are the indices.
  std::vector<std::set<std::int32_t>> barrier_indices_;
  unsigned barrier_arrivals_ = 0;
  unsigned barrier_actions_ = 0;
  bool barrier_has_action_;
  /// One at which threads wait with time limits, and what came of its latest meeting.
  std::uintptr_t impatient_barrier_ = 0;
  std::multiset<monitors::BarrierOutcome> impatient_outcomes_;

  std::uint64_t last_value_ = 0;
  std::set<std::uint64_t> locked_cells_;
  /// The serial number of the latest object at each address.
  std::map<std::uintptr_t, std::uint64_t> serials_;
  /// For each slot, the serial numbers of the objects that were ever stored in it, since its own object was made.
  std::map<std::uintptr_t, std::set<std::uint64_t>> stored_;
};

}  // namespace cojvm::test
