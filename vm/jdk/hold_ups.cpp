#include "vm/jdk/hold_ups.hpp"

#include "vm/cluster/calls.hpp"
#include "vm/jdk/mirrors.hpp"
#include "vm/runtime/synchronization.hpp"

namespace cojvm::vm::jdk {
namespace {

constinit const KnownField<Object*> kParkBlocker(kThread, "parkBlocker");
constinit const KnownClass kOwnable("java/util/concurrent/locks/AbstractOwnableSynchronizer");
constinit const KnownField<Object*> kExclusiveOwner(kOwnable, "exclusiveOwnerThread");

/// The monitor, provided that the thread's status is still the one for which it is wanted.
Object* local_awaited_monitor(JavaThread& /*thread*/, ThreadId id, ThreadStatus status) {
  Object* monitor = nullptr;
  with_thread(id, [&](JavaThread& target) {
    if (target.status == raw(status)) monitor = target.awaited_monitor;
  });
  return monitor;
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
  const ThreadId id{load_volatile(thread, kInitState(mirror))};
  return raw(node_of(id)) < the_vm.node->node_count() ? on_node<&local_thread_object>(thread, node_of(id), id)
                                                      : nullptr;
}

}  // namespace

HoldUp what_holds_up(JavaThread& thread, Object* target) {
  HoldUp hold_up{status_of_thread(thread, target)};
  const ThreadId id = id_of_thread(target);
  Object* awaited = on_node<&local_awaited_monitor>(thread, node_of(id), id, hold_up.status);
  if (hold_up.is_parked()) {
    hold_up.lock = awaited != nullptr ? awaited : kParkBlocker(target);
    if (kOwnable.is_instance(hold_up.lock)) hold_up.owner = kExclusiveOwner(hold_up.lock);
    return hold_up;
  }
  if (awaited == nullptr) return hold_up;
  if (hold_up.status != ThreadStatus::runnable) {
    hold_up.lock = awaited;
    hold_up.owner = monitor_owner(thread, awaited);
  } else if (kClass.is_instance(awaited)) {
    hold_up.owner = initializer_of(thread, awaited);
    if (hold_up.owner != nullptr) hold_up.awaited_class = &class_of_mirror(awaited);
  }
  return hold_up;
}

std::vector<Object*> deadlocked_among(JavaThread& thread, Object* threads, bool (*counts)(const HoldUp&)) {
  std::map<Object*, Object*> waits_for;
  for (Object* target : references_in(threads)) {
    if (const HoldUp hold_up = what_holds_up(thread, target); counts(hold_up)) waits_for[target] = hold_up.owner;
  }
  std::vector<Object*> in_cycles;
  for (Object* target : references_in(threads)) {
    Object* next = waits_for[target];
    for (std::int32_t steps = 0; next != nullptr && next != target && steps < threads->length; ++steps) {
      next = waits_for[next];
    }
    if (next == target) in_cycles.push_back(target);
  }
  return in_cycles;
}

}  // namespace cojvm::vm::jdk
