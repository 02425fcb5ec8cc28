#pragma once

#include <unordered_map>
#include <utility>

#include "heap/budget.hpp"
#include "heap/exchange.hpp"
#include "heap/pacer.hpp"
#include "heap/space.hpp"
#include "heap/team.hpp"
#include "heap/verifier.hpp"

namespace cojvm::heap {

class Marker;
using Observer = std::function<void(const LivenessTest&)>;

/// The protocol thread takes these locks, so their holders never touch the heap or reach a safepoint.
struct Heap::State {
  State(const base::Options& options, dsm::SliceOwner& node, threads::Registry& threads);
  ~State();

  // allocation.cpp
  std::uintptr_t allocate(Mutator& mutator, std::size_t bytes, Content content);
  /// Moves the buffer to one of the next few holes of its sieve that has room. False if none has.
  bool move_to_next_hole(AllocationBuffer& buffer, std::size_t bytes);
  /// A sieve with a hole of this size, paid for; or none.
  Sieve take_sieve(Content content, std::size_t bytes);
  dsm::AddressRange take_memory(Mutator& mutator, Content content, std::size_t least, std::size_t most);
  /// Returns how many bytes the thread may take, or zero.
  std::size_t spend_credit(Mutator& mutator, std::size_t least, std::size_t most);
  void await_collection(Mutator& mutator, std::unique_lock<std::mutex>& lock);
  void refund(std::size_t bytes);
  void retire_buffer(Mutator& mutator, Content content);
  void retire_buffers(Mutator& mutator);

  // heap.cpp
  /// Sends the first node a Request and waits for the answer.
  bool ask(Mutator& mutator, std::uint64_t bytes);
  void post(NodeId to, base::WireWriter& message);
  void on_message(NodeId from, base::ByteView message);
  void on_answer(Answer answer);
  void carry_out(const Budget::Decisions& decisions);

  // collector.cpp
  void run_collector();
  void collect_node(Ages ages);
  void trace_with_escapes(Marker& marker, Ages ages);
  void forget_dead_escapes(std::size_t first, std::size_t end);
  void seal_wanted_pages();
  /// Collective.
  void bring_pages_home();
  void collect_cluster(SoftReferences soft_references);
  CollectionReport begin_node_report(Ages ages);
  CollectionReport begin_cluster_report();
  void end_report(CollectionReport report);
  void add_own_roots(Marker& marker);
  void add_weak_roots(Marker& marker);
  /// These two are collective.
  void add_weak_roots_in_use(Marker& marker);
  void forget_dead_weak_roots(Marker& marker);
  void notify(const std::vector<Observer>& which);
  void verify(const std::function<Flaw(const Verifier&)>& check) const;
  void verify_marks() const;
  void verify_cards() const;
  void drain_channels();
  void finish_collection(std::uint64_t own_live_bytes, std::vector<std::uint64_t> newly_cleared);
  void add_cleared_references(std::span<const std::uint64_t> references);

  struct Question {
    threads::Thread& thread;
    std::uint64_t bytes;
    std::optional<bool> granted;
  };

  const base::Options options;
  dsm::SliceOwner& node;
  threads::Registry& threads;
  Client* client = nullptr;
  WeakClient* weak_client = nullptr;
  std::vector<Observer> observers;
  std::vector<Observer> cluster_observers;
  std::function<void(const CollectionReport&)> report_listener = [](const CollectionReport&) {};
  Space space;
  Exchange exchange;
  Team team;
  std::size_t old_escapes = 0;  // So many at the start of the list lead to old objects. Only the collector uses it.

  std::mutex budget_mutex;  // Taken before `mutex`.
  Budget budget;

  std::mutex mutex;
  std::vector<Mutator*> mutators;
  std::uint64_t credit = 0;    // Lent by the first node, and not yet spent.
  std::uint64_t promised = 0;  // Granted to threads that have not woken yet.
  std::uint64_t spent = 0;     // Since the last collection.
  Pacer pacer;
  std::uint64_t collections = 0;  // Of all kinds.
  std::uint64_t cluster_collections = 0;
  bool is_collection_wanted = false;
  bool is_node_collection_ordered = false;
  bool are_seals_wanted = false;
  std::atomic<bool> has_program_asked = false;  // For the next collection of the cluster.
  threads::Condition collection_ended{threads.scheduler()};
  std::uint64_t tickets = 0;
  std::unordered_map<Ticket, Question*> questions;
  std::vector<Object*> cleared_references;
  std::optional<SoftReferences> ordered_collection;
  bool closing = false;
  threads::Condition collector_needed{threads.scheduler()};

  std::unique_ptr<threads::Scheduler::Started> collector;
};

}  // namespace cojvm::heap
