#include "vm/jdk/thread_snapshots.hpp"

#include <deque>
#include <set>

#include "monitors/monitors.hpp"
#include "vm/jdk/cyclic_barrier.hpp"
#include "vm/jdk/hold_ups.hpp"
#include "vm/jdk/known.hpp"
#include "vm/jdk/stack_traces.hpp"
#include "vm/runtime/cluster/calls.hpp"
#include "vm/runtime/cluster/whereabouts.hpp"
#include "vm/runtime/roots.hpp"

namespace cojvm::vm::jdk {
namespace {

/// The elements of a packed snapshot. It is made of heap objects, so that a reply can carry its references.
constexpr std::size_t kNumbers = 0, kAwaited = 1, kMonitors = 2, kParts = 3;

constexpr std::int32_t kUnknownDepth = -1;

/// Keeps objects that were found while the threads were stopped, until they lie in the heap.
class Finds {
 public:
  Finds() = default;
  ~Finds() { std::ranges::for_each(objects_, release); }
  Finds(const Finds&) = delete;
  Finds& operator=(const Finds&) = delete;

  void add(Object* object) {
    retain(object);
    objects_.push_back(object);
  }
  const std::vector<Object*>& all() const { return objects_; }

 private:
  std::vector<Object*> objects_;
};

struct Draft {
  Sighting sighting;
  Finds awaited;
  std::vector<PackedLocation> stack;
  Finds monitors;
  std::vector<std::int32_t> monitor_depths;
};

void with_all_stopped(JavaThread& thread, const std::function<void()>& action) {
  thread.blocked([&] { the_vm.threads->with_all_stopped(action); });
}

/// An array with pages of its own has only its header in its first granule, after zeros.
Object* object_in_granule(std::uintptr_t granule) {
  auto* first = reinterpret_cast<Object*>(granule);
  return first->class_id != ClassId{} ? first
                                      : reinterpret_cast<Object*>(granule + heap::kGranuleBytes - heap::kHeaderBytes);
}

/// No list of them is kept, but whoever means to exit a monitor still has it on the stack.
std::vector<Object*> locked_objects() {
  const dsm::AddressRange heap = the_vm.node->heap_range();
  const monitors::SideTables& tables = the_vm.monitors->side_tables();
  std::set<std::uintptr_t> granules;
  const auto consider = [&](std::uintptr_t word) {
    if (heap.contains(word) && (tables.lock_word_at(word) & monitors::lock_word::kOwnerMask) != 0)
      granules.insert(word & ~(heap::kGranuleBytes - 1));
  };
  the_vm.threads->visit_stacks([&](threads::Words words) { std::ranges::for_each(words, consider); });
  for_each_thread([&](JavaThread& thread) {
    for (Object* entered : thread.native_holds.monitors) consider(reinterpret_cast<std::uintptr_t>(entered));
  });
  std::vector<Object*> objects(granules.size());
  std::ranges::transform(granules, objects.begin(), object_in_granule);
  return objects;
}

void list_monitors(JavaThread& target, std::vector<Object*> held, Draft& draft) {
  std::erase_if(held, [&](Object* object) { return !the_vm.monitors->holds(target, object); });
  std::vector<Object*> unplaced = held;
  std::int32_t depth = 0;
  for (const Frame* frame = target.top_frame; frame != nullptr; frame = frame->caller) {
    if (frame->method == nullptr) {
      for (const CodeSite* site = frame->site; site != nullptr; site = site->inlined_at) ++depth;
      continue;
    }
    for (Object* monitor : frame->pc != nullptr ? presumed_monitors(*frame) : std::vector<Object*>()) {
      if (std::ranges::count(held, monitor) == 0) continue;
      std::erase(unplaced, monitor);
      if (std::cmp_greater_equal(depth, draft.stack.size())) continue;
      draft.monitors.add(monitor);
      draft.monitor_depths.push_back(depth);
    }
    ++depth;
  }
  for (Object* monitor : unplaced) {
    draft.monitors.add(monitor);
    draft.monitor_depths.push_back(kUnknownDepth);
  }
}

/// While all threads are stopped, so none can end.
void fill_in(Draft& draft, ThreadId id, std::size_t max_depth, const std::vector<Object*>& locked) {
  JavaThread* target = nullptr;
  with_thread(id, [&](JavaThread& found) { target = &found; });
  if (target == nullptr || (birthplace_of(id) != the_vm.node->self() && stack_of_stopped(*target, 1).empty())) return;
  Object* awaited = nullptr;
  draft.sighting = sight_local_thread(id, awaited);
  draft.awaited.add(awaited == nullptr && is_parked(draft.sighting.status) ? park_blocker_of(target->thread_object)
                                                                           : awaited);
  draft.stack = stack_of_stopped(*target, max_depth);
  if (!locked.empty()) list_monitors(*target, locked, draft);
}

Object* pack(JavaThread& thread, const Draft& draft) {
  if (draft.sighting.status == ThreadStatus::terminated) return nullptr;
  if (is_parked(draft.sighting.status)) confirm_barrier_arrivals(thread, draft.awaited.all().front());
  base::WireWriter out;
  out.put(draft.sighting).put_all<PackedLocation>(draft.stack).put_all<std::int32_t>(draft.monitor_depths);
  std::array<Object*, kParts> parts{};
  parts[kNumbers] = new_byte_array(thread, out.view());
  parts[kAwaited] = draft.awaited.all().front();
  parts[kMonitors] = kObject.array_from(thread, draft.monitors.all(), std::identity{});
  return kObject.array_from(thread, parts, std::identity{});
}

/// Fills in the elements whose ids are not zero.
void take_local_snapshots(JavaThread& thread, const std::vector<ThreadId>& ids, SnapshotDetail detail,
                          Object* results) {
  std::deque<Draft> drafts(ids.size());
  with_all_stopped(thread, [&] {
    const bool lists_monitors = detail.monitors == SnapshotDetail::Monitors::listed;
    const std::vector<Object*> locked = lists_monitors ? locked_objects() : std::vector<Object*>();
    for (std::size_t index = 0; index < ids.size(); ++index)
      fill_in(drafts[index], ids[index], detail.max_depth, locked);
  });
  for (std::size_t index = 0; index < ids.size(); ++index) {
    if (Object* packed = pack(thread, drafts[index])) references_in(results)[index] = packed;
  }
}

Object* local_owned_synchronizers(JavaThread& thread) {
  const Class& synchronizer = synchronizer_class();  // Looking it up may take a call, so not within the stop.
  Finds owned;
  with_all_stopped(thread, [&] {
    the_vm.heap->visit_objects([&](Object* object) {
      if (class_of(object).is_subtype_of(synchronizer) && synchronizer_owner(object) != nullptr) owned.add(object);
    });
  });
  return kObject.array_from(thread, owned.all(), std::identity{});
}

}  // namespace

Object* take_snapshots(JavaThread& thread, std::span<const ThreadId> ids, SnapshotDetail detail) {
  Object* results = kObject.new_array(thread, ids.size());
  const auto fill_in_missing = [&](auto node_of) {
    std::map<NodeId, std::vector<ThreadId>> wanted;
    for (std::size_t index = 0; index < ids.size(); ++index) {
      if (references_in(results)[index] != nullptr) continue;
      std::vector<ThreadId>& of_node = wanted[node_of(ids[index])];
      of_node.resize(ids.size());
      of_node[index] = ids[index];
    }
    for (const auto& [node, of_node] : wanted) on_node<&take_local_snapshots>(thread, node, of_node, detail, results);
  };
  fill_in_missing([&](ThreadId id) { return locate(thread, id); });
  // Between two nodes, a thread has only its outer frames to show.
  if (moves_threads()) fill_in_missing(birthplace_of);
  return results;
}

ThreadSnapshot unpack_snapshot(Object* packed) {
  const std::span<ReferenceSlot> parts = references_in(packed);
  base::WireReader in(bytes_in(parts[kNumbers]));
  return {.sighting = in.get<Sighting>(),
          .awaited = parts[kAwaited],
          .stack = in.get_all<PackedLocation>(),
          .monitors = parts[kMonitors],
          .monitor_depths = in.get_all<std::int32_t>()};
}

Object* owned_synchronizers(JavaThread& thread, NodeId node) {
  return on_node<&local_owned_synchronizers>(thread, node);
}

}  // namespace cojvm::vm::jdk
