#include "vm/jdk/hold_ups.hpp"

#include "vm/jdk/mirrors.hpp"
#include "vm/runtime/cluster/calls.hpp"
#include "vm/runtime/cluster/whereabouts.hpp"
#include "vm/runtime/synchronization.hpp"

namespace cojvm::vm::jdk {
namespace {

const KnownField<Object*> kParkBlocker(kThread, "parkBlocker", "Ljava/lang/Object;");
const KnownClass kOwnable("java/util/concurrent/locks/AbstractOwnableSynchronizer");
const KnownField<Object*> kExclusiveOwner(kOwnable, "exclusiveOwnerThread", "Ljava/lang/Thread;");

/// Null unless the thread is still in the same wait.
Object* local_awaited(JavaThread& /*thread*/, ThreadId id, Sighting earlier) {
  Object* awaited = nullptr;
  return sight_local_thread(id, awaited).continues(earlier) ? awaited : nullptr;
}

Object* local_monitor_owner(JavaThread& /*thread*/, Object* monitor) {
  Object* owner = nullptr;
  for_each_thread([&](JavaThread& candidate) {
    if (the_vm.monitors->holds(candidate, monitor)) owner = candidate.thread_object;
  });
  return owner;
}

Object* monitor_owner(JavaThread& thread, Object* monitor) {
  Object* owner = nullptr;
  for (unsigned node = 0; owner == nullptr && node < the_vm.node->node_count(); ++node) {
    owner = on_node<&local_monitor_owner>(thread, static_cast<NodeId>(node), monitor);
  }
  return owner;
}

Object* local_thread_object(JavaThread& /*thread*/, ThreadId id) {
  Object* object = nullptr;
  with_thread(id, [&](JavaThread& target) { object = target.thread_object; });
  return object;
}

Object* initializer_of(JavaThread& thread, Object* mirror) {
  const ThreadId id{load_volatile(thread, head_of_mirror(mirror).init_state)};
  const NodeId node = birthplace_of(id);
  return raw(node) < the_vm.node->node_count() ? on_node<&local_thread_object>(thread, node, id) : nullptr;
}

HoldUp explain_sighting(JavaThread& thread, Object* target, const Sighting& sighting) {
  const ThreadId id = id_of_thread(target);
  Object* awaited = on_node<&local_awaited>(thread, locate(thread, id), id, sighting);
  if (awaited == nullptr && is_parked(sighting.status)) awaited = kParkBlocker(target);
  return explain_wait(thread, target, sighting.status, awaited);
}

std::vector<Object*> in_cycles(std::span<ReferenceSlot> targets, const std::map<Object*, Object*>& waits_for) {
  std::vector<Object*> found;
  for (Object* target : targets) {
    auto step = waits_for.find(target);
    for (std::size_t left = waits_for.size(); left > 0 && step != waits_for.end() && step->second != target; --left)
      step = waits_for.find(step->second);
    if (step != waits_for.end() && step->second == target) found.push_back(target);
  }
  return found;
}

}  // namespace

HoldUp what_holds_up(JavaThread& thread, Object* target) {
  return explain_sighting(thread, target, sight_thread(thread, target));
}

HoldUp explain_wait(JavaThread& thread, Object* target, ThreadStatus status, Object* awaited) {
  HoldUp hold_up{status};
  if (is_parked(status)) return {.status = status, .lock = awaited, .owner = synchronizer_owner(awaited)};
  if (awaited == nullptr) return hold_up;
  if (status != ThreadStatus::runnable) {
    hold_up.lock = awaited;
    hold_up.owner = monitor_owner(thread, awaited);
  } else if (kClass.is_instance(awaited)) {
    hold_up.owner = initializer_of(thread, awaited);
  }
  if (hold_up.owner == target) hold_up.owner = nullptr;  // Its wait is just beginning, or ending.
  if (hold_up.owner != nullptr && hold_up.lock == nullptr) hold_up.awaited_class = &class_of_mirror(awaited);
  return hold_up;
}

ReferenceSlot& park_blocker_of(Object* thread_object) { return kParkBlocker(thread_object); }

const Class& synchronizer_class() { return *kOwnable; }

Object* synchronizer_owner(Object* object) { return kOwnable.is_instance(object) ? kExclusiveOwner(object) : nullptr; }

// All owners are looked up between two sightings of all threads. A thread that stayed in one wait throughout cannot
// have let go of anything meanwhile, so a cycle of such threads is real.
std::vector<Object*> deadlocked_among(JavaThread& thread, Object* threads, bool (*counts)(const HoldUp&)) {
  const std::span<ReferenceSlot> targets = references_in(threads);
  std::map<Object*, Sighting> sightings;
  for (Object* target : targets) sightings[target] = sight_thread(thread, target);
  std::map<Object*, Object*> waits_for;
  for (Object* target : targets) {
    const HoldUp hold_up = explain_sighting(thread, target, sightings[target]);
    if (hold_up.owner != nullptr && counts(hold_up)) waits_for[target] = hold_up.owner;
  }
  for (Object* suspect : in_cycles(targets, waits_for)) {
    if (!sight_thread(thread, suspect).continues(sightings[suspect])) waits_for.erase(suspect);
  }
  return in_cycles(targets, waits_for);
}

}  // namespace cojvm::vm::jdk
