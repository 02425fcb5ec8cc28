// ThreadMXBean, for the threads of all nodes.

#include "vm/jdk/builtins.hpp"
#include "vm/jdk/hold_ups.hpp"
#include "vm/jdk/stack_traces.hpp"
#include "vm/jdk/threads.hpp"

namespace cojvm::vm::jdk {
namespace {

using Long = std::int64_t;

constinit const KnownField<Long> kJavaId(kThread, "tid");
constinit const KnownClass kThreadInfo("java/lang/management/ThreadInfo");
constinit const KnownMethod kNewThreadInfo(
    kThreadInfo, "<init>",
    "(Ljava/lang/Thread;ILjava/lang/Object;Ljava/lang/Thread;JJJJ[Ljava/lang/StackTraceElement;)");

std::atomic<bool> measures_cpu_time{true};  ///< On the first node.

Object* live_threads(JavaThread& thread) { return on_first_node<&all_threads>(thread); }

Object* thread_with_java_id(Object* threads, Long id) {
  const auto found =
      std::ranges::find(references_in(threads), id, [](Object* candidate) { return kJavaId(candidate); });
  return found == references_in(threads).end() ? nullptr : *found;
}

Object* thread_info(JavaThread& thread, Object* target, std::int32_t max_depth) {
  Object* trace = stack_trace_of_thread(thread, target, static_cast<std::size_t>(Long{max_depth}));
  if (trace == nullptr) return nullptr;
  const HoldUp hold_up = what_holds_up(thread, target);
  Object* owner = hold_up.lock != nullptr ? hold_up.owner : nullptr;
  constexpr Long kNotMeasured = -1;
  return kNewThreadInfo.construct(thread, target, raw(hold_up.status), hold_up.lock, owner, kNotMeasured, kNotMeasured,
                                  kNotMeasured, kNotMeasured, trace);
}

void fill_thread_infos(JavaThread& thread, Object* ids, std::int32_t max_depth, Object* infos) {
  Object* threads = live_threads(thread);
  for (std::int32_t index = 0; index < ids->length; ++index) {
    Object* info = thread_info(thread, thread_with_java_id(threads, ids->elements<Long>()[index]), max_depth);
    references_in(infos)[index] = info;
  }
}

Object* dump(JavaThread& thread, Object* ids, bool /*monitors*/, bool /*synchronizers*/, std::int32_t max_depth) {
  if (ids == nullptr) {
    Object* threads = live_threads(thread);
    ids = new_array(thread, primitive_array_class(BasicType::long_), threads->length);
    std::ranges::transform(references_in(threads), ids->elements<Long>(),
                           [](Object* target) { return kJavaId(target); });
  }
  Object* infos = kThreadInfo.new_array(thread, ids->length);
  fill_thread_infos(thread, ids, max_depth, infos);
  return infos;
}

/// The ids of the threads that wait for each other in a cycle; null if there are none.
template <bool kWithSynchronizers>
Object* deadlocked_threads(JavaThread& thread) {
  Object* threads = live_threads(thread);
  const std::vector<Object*> in_cycles = deadlocked_among(thread, threads, [](const HoldUp& hold_up) {
    return hold_up.status == ThreadStatus::blocked || (kWithSynchronizers && hold_up.is_parked());
  });
  if (in_cycles.empty()) return nullptr;
  Object* ids = new_array(thread, primitive_array_class(BasicType::long_), static_cast<std::int32_t>(in_cycles.size()));
  std::ranges::transform(in_cycles, ids->elements<Long>(), [](Object* target) { return kJavaId(target); });
  wire::keep_alive(threads);
  return ids;
}

Long local_cpu_time(JavaThread& /*thread*/, ThreadId id) {
  Long nanoseconds = -1;
  with_thread(id, [&](JavaThread& target) {
    timespec time{};
    if (clock_gettime(target.cpu_clock, &time) == 0) nanoseconds = time.tv_sec * std::nano::den + time.tv_nsec;
  });
  return nanoseconds;
}

/// Zero means the caller.
Long cpu_time(JavaThread& thread, Long java_id) {
  Object* target = java_id == 0 ? thread.thread_object : thread_with_java_id(live_threads(thread), java_id);
  const ThreadId id = target == nullptr ? ThreadId{} : id_of_thread(target);
  return on_node<&local_cpu_time>(thread, node_of(id), id);
}

const Builtins kVmBuiltins("sun/management/VMManagementImpl",
                           {
                               {"getTotalThreadCount", central<[] { return count_threads().started; }>},
                               {"getLiveThreadCount", central<[] { return count_threads().live; }>},
                               {"getPeakThreadCount", central<[] { return count_threads().peak; }>},
                               {"getDaemonThreadCount", central<[] { return count_threads().daemons; }>},
                               {"isThreadCpuTimeEnabled", central<[] { return measures_cpu_time.load(); }>},
                               {"isThreadContentionMonitoringEnabled", nothing},
                               {"isThreadAllocatedMemoryEnabled", nothing},
                           });
const Builtins kThreadBuiltins("sun/management/ThreadImpl",
                               {
                                   {"getThreads", local<live_threads>},
                                   {"getThreadInfo1", local<fill_thread_infos>},
                                   {"dumpThreads0", local<dump>},
                                   {"getThreadTotalCpuTime0", local<cpu_time>},
                                   {"setThreadCpuTimeEnabled0",
                                    central<[](bool enabled) { measures_cpu_time = enabled; }>},
                                   {"resetPeakThreadCount0", central<reset_peak_thread_count>},
                                   {"findMonitorDeadlockedThreads", local<deadlocked_threads<false>>},
                                   {"findDeadlockedThreads", local<deadlocked_threads<true>>},
                               });

}  // namespace
}  // namespace cojvm::vm::jdk
