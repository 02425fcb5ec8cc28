// ThreadMXBean, for the threads of all nodes.

#include "base/counters.hpp"
#include "vm/jdk/builtins.hpp"
#include "vm/jdk/cyclic_barrier.hpp"
#include "vm/jdk/hold_ups.hpp"
#include "vm/jdk/stack_traces.hpp"
#include "vm/jdk/thread_snapshots.hpp"
#include "vm/runtime/classes/unloading.hpp"
#include "vm/runtime/cluster/whereabouts.hpp"
#include "vm/runtime/directory/directory.hpp"

namespace cojvm::vm::jdk {
namespace {

using Long = std::int64_t;

const KnownField<Long> kJavaId(kThread, "tid", "J");
const KnownClass kThreadInfo("java/lang/management/ThreadInfo");
const KnownMethod kNewThreadInfo(kThreadInfo, "<init>",
                                 "(Ljava/lang/Thread;ILjava/lang/Object;Ljava/lang/Thread;JJJJ"
                                 "[Ljava/lang/StackTraceElement;[Ljava/lang/Object;[I[Ljava/lang/Object;)V");

Object* live_threads(JavaThread& thread) { return on_first_node<&all_threads>(thread); }

/// A Thread[], with null for each id that no live thread has.
Object* threads_with_ids(JavaThread& thread, std::span<const Long> java_ids) {
  Object* live = live_threads(thread);
  std::unordered_map<Long, Object*> by_id;
  for (Object* candidate : references_in(live)) by_id[kJavaId(candidate)] = candidate;
  Object* found = kThread.array_from(thread, java_ids, [&](Long id) { return by_id[id]; });
  wire::keep_alive(live);
  return found;
}

std::span<Long> longs_in(Object* array) { return {array->elements<Long>(), static_cast<std::size_t>(array->length)}; }

ThreadId id_or_zero(Object* target) { return target == nullptr ? ThreadId{} : id_of_thread(target); }

/// `lists` has an array of synchronizers for each node.
Object* synchronizers_of(JavaThread& thread, Object* target, Object* lists) {
  std::vector<Object*> owned;
  for (Object* list : references_in(lists)) {
    std::ranges::copy_if(references_in(list), std::back_inserter(owned),
                         [&](Object* synchronizer) { return synchronizer_owner(synchronizer) == target; });
  }
  return kObject.array_from(thread, owned, std::identity{});
}

Object* new_thread_info(JavaThread& thread, Object* target, const ThreadSnapshot& snapshot, Object* synchronizers) {
  const Sighting& seen = snapshot.sighting;
  const HoldUp hold_up = explain_wait(thread, target, seen.status, snapshot.awaited);
  Object* lock = is_parked(seen.status) ? as_library_blocker(hold_up.lock) : hold_up.lock;
  Object* owner = lock != nullptr ? hold_up.owner : nullptr;
  Object* depths = new_array(thread, primitive_array_class(BasicType::int_), snapshot.monitors->length);
  std::ranges::copy(snapshot.monitor_depths, depths->elements<std::int32_t>());
  return kNewThreadInfo.construct(thread, target, raw(seen.status), lock, owner, seen.blocked.count,
                                  seen.blocked.milliseconds, seen.waited.count, seen.waited.milliseconds,
                                  new_stack_trace(thread, snapshot.stack), snapshot.monitors, depths, synchronizers);
}

/// Null ids mean all threads, and a negative depth whole stacks.
Object* dump(JavaThread& thread, Object* ids, bool with_monitors, bool with_synchronizers, std::int32_t max_depth) {
  Object* targets = ids == nullptr ? live_threads(thread) : threads_with_ids(thread, longs_in(ids));
  std::vector<ThreadId> thread_ids(targets->length);
  std::ranges::transform(references_in(targets), thread_ids.begin(), id_or_zero);
  const ClassPin all_classes;
  using enum SnapshotDetail::Monitors;
  Object* snapshots =
      take_snapshots(thread, thread_ids, {static_cast<std::uint32_t>(max_depth), with_monitors ? listed : left_out});
  Object* lists = kObject.new_array(thread, with_synchronizers ? the_vm.node->node_count() : 0);
  for (std::uint16_t node = 0; node < references_in(lists).size(); ++node) {
    Object* list = owned_synchronizers(thread, NodeId{node});
    references_in(lists)[node] = list;
  }

  std::vector<std::size_t> places;  // In a dump of all, a thread that has just ended leaves no gap.
  for (std::size_t place = 0; place < thread_ids.size(); ++place) {
    if (ids != nullptr || references_in(snapshots)[place] != nullptr) places.push_back(place);
  }
  Object* infos = kThreadInfo.array_from(thread, places, [&](std::size_t place) -> Object* {
    Object* target = references_in(targets)[place];
    Object* packed = references_in(snapshots)[place];
    if (packed == nullptr) return nullptr;
    return new_thread_info(thread, target, unpack_snapshot(packed), synchronizers_of(thread, target, lists));
  });
  wire::keep_alive(snapshots);
  wire::keep_alive(lists);
  return infos;
}

void fill_thread_infos(JavaThread& thread, Object* ids, std::int32_t max_depth, Object* infos) {
  std::ranges::copy(references_in(dump(thread, ids, false, false, max_depth)), references_in(infos).begin());
}

bool awaits_monitor(const HoldUp& hold_up) { return hold_up.status == ThreadStatus::blocked; }
bool awaits_any_lock(const HoldUp& hold_up) { return awaits_monitor(hold_up) || is_parked(hold_up.status); }

template <bool (*kCounts)(const HoldUp&)>
Object* deadlocked_threads(JavaThread& thread) {
  Object* threads = live_threads(thread);
  const std::vector<Object*> in_cycles = deadlocked_among(thread, threads, kCounts);
  Object* result = in_cycles.empty() ? nullptr : kThread.array_from(thread, in_cycles, std::identity{});
  wire::keep_alive(threads);
  return result;
}

/// A figure of a thread's carrier on this node; -1 if there is none.
using Meter = Long (*)(JavaThread& thread, ThreadId id);

Long cpu_time(JavaThread& /*thread*/, ThreadId id) {
  Long nanoseconds = -1;
  with_thread(id, [&](JavaThread& target) { nanoseconds = base::read_clock(target.cpu_clock); });
  return nanoseconds;
}

/// On Linux the low bits of a CPU clock's id say what it counts. This one goes by ticks, and so may run ahead.
Long user_time(JavaThread& thread, ThreadId id) {
  constexpr clockid_t kKindMask = 3, kUserKind = 1;
  Long nanoseconds = -1;
  with_thread(id,
              [&](JavaThread& target) { nanoseconds = base::read_clock((target.cpu_clock & ~kKindMask) | kUserKind); });
  return std::min(nanoseconds, cpu_time(thread, id));
}

Long allocated_bytes(JavaThread& thread, ThreadId id) {
  if (id == thread.id) return static_cast<Long>(thread.allocated_bytes());
  Long bytes = -1;
  the_vm.threads->with_others_stopped(thread, [&] {
    with_thread(id, [&](JavaThread& target) { bytes = static_cast<Long>(target.allocated_bytes()); });
  });
  return bytes;
}

template <Meter kMeter>
Long sum_over_carriers(JavaThread& thread, ThreadId id) {
  if (!has_moved(thread, id)) return on_node<kMeter>(thread, birthplace_of(id), id);
  Long sum = 0;
  for (unsigned node = 0; node < the_vm.node->node_count(); ++node)
    sum += std::max<Long>(consult_node<kMeter>(thread, static_cast<NodeId>(node), id), 0);
  // Its other carriers are the last to end.
  return has_moved(thread, id) ? sum : -1;
}

template <Meter kMeter>
Long measure(JavaThread& thread, Object* target) {
  const ThreadId id = id_or_zero(target);
  return id == ThreadId{} ? -1 : sum_over_carriers<kMeter>(thread, id);
}

/// Zero means the caller.
template <Meter kMeter>
Long measure_one(JavaThread& thread, Long java_id) {
  if (java_id == 0) return sum_over_carriers<kMeter>(thread, thread.id);
  return measure<kMeter>(thread, references_in(threads_with_ids(thread, {&java_id, 1})).front());
}

template <Meter kMeter>
void measure_each(JavaThread& thread, Object* ids, Object* results) {
  Object* targets = threads_with_ids(thread, longs_in(ids));
  for (std::int32_t index = 0; index < ids->length; ++index) {
    const Long figure = measure<kMeter>(thread, references_in(targets)[index]);
    longs_in(results)[index] = figure;
  }
}

std::uint64_t allocated_on_node(JavaThread& /*thread*/) { return base::Counter::snapshot()["bytes_allocated"]; }

void time_waits_on_node(JavaThread& /*thread*/, bool is_wanted) { time_waits(is_wanted); }

// CPU time and allocation are always measured. The bean itself remembers whether the program wants to be told.
const Builtins kVmBuiltins("sun/management/VMManagementImpl",
                           {
                               {"getTotalThreadCount()J", central<[] { return directory().threads.counts().started; }>},
                               {"getLiveThreadCount()I", central<[] { return directory().threads.counts().live; }>},
                               {"getPeakThreadCount()I", central<[] { return directory().threads.counts().peak; }>},
                               {"getDaemonThreadCount()I",
                                central<[] { return directory().threads.counts().daemons; }>},
                               {"isThreadCpuTimeEnabled()Z", local<[] { return true; }>},
                               {"isThreadAllocatedMemoryEnabled()Z", local<[] { return true; }>},
                           });
const Builtins kThreadBuiltins(
    "sun/management/ThreadImpl",
    {
        {"getThreads()[Ljava/lang/Thread;", local<live_threads>},
        {"getThreadInfo1([JI[Ljava/lang/management/ThreadInfo;)V", local<fill_thread_infos>},
        {"dumpThreads0([JZZI)[Ljava/lang/management/ThreadInfo;", local<dump>},
        {"getThreadTotalCpuTime0(J)J", local<measure_one<cpu_time>>},
        {"getThreadTotalCpuTime1([J[J)V", local<measure_each<cpu_time>>},
        {"getThreadUserCpuTime0(J)J", local<measure_one<user_time>>},
        {"getThreadUserCpuTime1([J[J)V", local<measure_each<user_time>>},
        {"getThreadAllocatedMemory0(J)J", local<measure_one<allocated_bytes>>},
        {"getThreadAllocatedMemory1([J[J)V", local<measure_each<allocated_bytes>>},
        {"getTotalThreadAllocatedMemory()J", local<sum_over_nodes<&allocated_on_node>>},
        {"setThreadCpuTimeEnabled0(Z)V", nothing},
        {"setThreadAllocatedMemoryEnabled0(Z)V", nothing},
        {"setThreadContentionMonitoringEnabled0(Z)V",
         local<[](JavaThread& thread, bool is_wanted) { on_all_nodes<&time_waits_on_node>(thread, is_wanted); }>},
        {"resetContentionTimes0(J)V", nothing},  // It only ever precedes the former, which does that.
        {"resetPeakThreadCount0()V", central<[] { directory().threads.reset_peak(); }>},
        {"findMonitorDeadlockedThreads0()[Ljava/lang/Thread;", local<deadlocked_threads<awaits_monitor>>},
        {"findDeadlockedThreads0()[Ljava/lang/Thread;", local<deadlocked_threads<awaits_any_lock>>},
    });

}  // namespace
}  // namespace cojvm::vm::jdk
