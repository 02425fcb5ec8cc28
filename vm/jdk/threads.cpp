#include "vm/jdk/threads.hpp"

#include <future>
#include <thread>

#include "base/counters.hpp"
#include "vm/diagnosis/trace.hpp"
#include "vm/jdk/builtins.hpp"
#include "vm/jdk/cyclic_barrier.hpp"
#include "vm/jdk/strings.hpp"
#include "vm/jdk/trips.hpp"
#include "vm/jdk/virtual_threads.hpp"
#include "vm/runtime/classes/linker.hpp"
#include "vm/runtime/cluster/whereabouts.hpp"
#include "vm/runtime/directory/directory.hpp"
#include "vm/runtime/placement/errands.hpp"
#include "vm/runtime/placement/placer.hpp"
#include "vm/runtime/roots.hpp"
#include "vm/runtime/synchronization.hpp"

namespace cojvm::vm::jdk {
namespace {

base::Counter java_threads("java_threads");

const KnownField<std::uint64_t> kThreadId(kThread, "eetop", "J");
const KnownField<Object*> kName(kThread, "name", "Ljava/lang/String;");
const KnownField<std::int32_t> kPriority(kThread, "priority", "I", kOnly17);
const KnownClass kHolderClass("java/lang/Thread$FieldHolder", kSince21);
const KnownField<Object*> kHolder(kThread, "holder", "Ljava/lang/Thread$FieldHolder;", kSince21);

/// What only a platform thread has lies in an object of its own, once there are virtual threads.
template <typename T>
struct PlatformField {
  PlatformField(std::string_view name, std::string_view descriptor) noexcept
      : in_thread(kThread, name, descriptor, kOnly17), in_holder(kHolderClass, name, descriptor) {}
  heap::Stored<T>& operator()(Object* thread_object) const {
    return runs(kOnly17) ? in_thread(thread_object) : in_holder(kHolder(thread_object));
  }

  KnownField<T> in_thread, in_holder;
};
const PlatformField<std::int32_t> kStatus("threadStatus", "I");
const PlatformField<bool> kDaemon("daemon", "Z");
const PlatformField<Object*> kGroup("group", "Ljava/lang/ThreadGroup;");
const PlatformField<std::int64_t> kStackSize("stackSize", "J");
const KnownMethod kInitThread(kThread, "<init>", "(Ljava/lang/ThreadGroup;Ljava/lang/String;)V");
const KnownMethod kInitUnnamedThread(kThread, "<init>", "(Ljava/lang/ThreadGroup;Ljava/lang/Runnable;)V");
const KnownMethod kRun(kThread, "run", "()V");
const KnownMethod kExit(kThread, "exit", "()V");
const KnownMethod kDispatchUncaught(kThread, "dispatchUncaughtException", "(Ljava/lang/Throwable;)V");
const KnownClass kThreadGroup("java/lang/ThreadGroup");
const KnownField<Object*> kParentGroup(kThreadGroup, "parent", "Ljava/lang/ThreadGroup;");
const KnownClass kInnocuousThread("jdk/internal/misc/InnocuousThread");
const KnownClass kVm("jdk/internal/misc/VM");
const KnownMethod kToThreadState(kVm, "toThreadState", "(I)Ljava/lang/Thread$State;");

constexpr std::int32_t kNormalPriority = 5;

struct Birthplace {
  NodeId node;
  /// Whether the program has no other thread but the one that starts it.
  std::uint16_t is_second_thread;
};

Birthplace place_thread(JavaThread& /*thread*/, Object* thread_object, ThreadRole role, bool is_daemon) {
  if (role == ThreadRole::program) start_placer();
  const NodeId node = directory().threads.place(thread_object, role, is_daemon);
  return {node, directory().threads.program_threads() == 2};
}

/// The first group that is offered becomes the main one.
Object* main_group(JavaThread& /*thread*/, Object* offered) {
  std::atomic<Object*>& group = directory().main_thread_group;
  if (group == nullptr) group = keep_forever(offered);
  return group;
}

void add_thread(JavaThread& /*thread*/, Object* thread_object, NodeId node, ThreadRole role, bool is_daemon) {
  directory().threads.add(thread_object, node, role, is_daemon);
}

void forget_thread(JavaThread& /*thread*/, Object* thread_object) { directory().threads.remove(thread_object); }

void bind(JavaThread& thread, Object* thread_object, ThreadRole role) {
  if (wants_trace()) trace_thread_start(name_of_thread(thread_object));
  thread.thread_object = thread_object;
  store_volatile(thread, kThreadId(thread_object), raw(thread.id));
  store_volatile(thread, kStatus(thread_object), raw(ThreadStatus::runnable));
  if (role == ThreadRole::program || is_carrier(thread_object)) {
    java_threads.add();
  } else {
    base::only_oversees();
  }
}

void run(JavaThread& thread, bool may_be_alone) {
  const Value receiver = Value::of(thread.thread_object);
  Method& method = select_method(thread, class_of(thread.thread_object), *kRun);
  const bool may_leave = may_be_alone && !the_vm.is_first_node && moves_threads() && thread.itinerary.is_movable;
  const bool leaves = may_leave && consult_node<&take_in_lone_thread>(thread, kFirstNode, thread.thread_object);
  if (!leaves || !start_elsewhere(thread, kFirstNode, method, &receiver)) invoke_unpinned(thread, method, &receiver);
}

/// Returns once the new thread is alive and can be signalled; false if the system has no thread to give.
bool spawn(JavaThread& thread, Object* thread_object, ThreadRole role, bool may_be_alone) {
  const auto is_bound = std::make_shared<std::promise<void>>();
  const std::future<void> bound = is_bound->get_future();
  const std::size_t stack_bytes = std::max<std::int64_t>(kStackSize(thread_object), 0);
  const auto body = [=](JavaThread& started) {
    // Its carriers on other nodes have stacks of the usual size.
    started.itinerary.is_movable = role == ThreadRole::program && stack_bytes <= the_vm.options->stack_bytes;
    bind(started, thread_object, role);
    is_bound->set_value();
    std::this_thread::yield();  // The starter may share this core, and have more threads to start.
    guarded([&] { run(started, may_be_alone); });
    detach_thread(started);
  };
  if (!try_start_vm_thread(to_utf8(kName(thread_object)), body, stack_bytes)) return false;
  thread.blocked([&] { bound.wait(); });
  return true;
}

[[noreturn]] void throw_out_of_threads(JavaThread& thread) {
  throw_out_of_memory(thread,
                      "unable to create native thread: possibly out of memory or process/resource limits reached");
}

void start(JavaThread& thread, Object* thread_object) {
  const std::optional<NodeId> own_node = node_of_scheduler_thread(thread_object);
  const bool is_service =
      own_node || kParentGroup(kGroup(thread_object)) == nullptr || kInnocuousThread.is_instance(thread_object);
  const ThreadRole role = is_service ? ThreadRole::service : ThreadRole::program;
  Birthplace place = on_first_node<&place_thread>(thread, thread_object, role, kDaemon(thread_object));
  place.node = own_node.value_or(place.node);
  if (on_node<&spawn>(thread, place.node, thread_object, role, place.is_second_thread != 0)) return;
  on_first_node<&forget_thread>(thread, thread_object);
  throw_out_of_threads(thread);
}

void exit_native_monitors(JavaThread& thread) {
  for (Object* object : std::exchange(thread.native_holds.monitors, {})) {
    the_vm.monitors->exit(thread, object);
    release(object);
  }
}

Sighting sight_here(JavaThread& thread, ThreadId id) {
  Object* awaited = nullptr;
  const Sighting sighting = sight_local_thread(id, awaited);
  if (is_parked(sighting.status)) confirm_barrier_arrivals(thread, awaited);
  return sighting;
}

Object* state(JavaThread& thread, Object* thread_object) {
  return kToThreadState(thread, raw(sight_thread(thread, thread_object).status)).object();
}

Value platform_thread(JavaThread& thread, Method& /*method*/, const Value* /*arguments*/) {
  return Value::of(thread.thread_object);
}
Value any_thread(JavaThread& thread, Method& /*method*/, const Value* /*arguments*/) {
  return is_on_trip(thread) ? ask_identity_on_trip(thread) : Value::of(current_thread(thread));
}

bool is_alive(JavaThread& thread, Object* thread_object) {
  return load_volatile(thread, kThreadId(thread_object)) != 0;
}

const Builtins kThreadBuiltins("java/lang/Thread", {
                                                       {"registerNatives()V", nothing},
                                                       {"start0()V", local<start>},
                                                       {"getThreads()[Ljava/lang/Thread;", central<all_threads>},
                                                       {"setPriority0(I)V", nothing},
                                                       {"setNativeName(Ljava/lang/String;)V", nothing},
                                                       {"clearInterruptEvent()V", nothing},
                                                   });
const Builtins kOlderThreadBuiltins("java/lang/Thread", kOnly17,
                                    {
                                        {"currentThread()Ljava/lang/Thread;", platform_thread,
                                         Intrinsic::current_thread},
                                        {"getState()Ljava/lang/Thread$State;", local<state>},
                                        {"isAlive()Z", local<is_alive>},  // A native in early updates.
                                        {"stop0(Ljava/lang/Object;)V", refused},
                                        {"suspend0()V", refused},
                                        {"resume0()V", refused},
                                    });
const Builtins kNewerThreadBuiltins(
    "java/lang/Thread", kSince21,
    {
        {"currentThread()Ljava/lang/Thread;", any_thread, Intrinsic::current_virtual_thread},
        {"currentCarrierThread()Ljava/lang/Thread;", platform_thread, Intrinsic::current_thread},
        {"threadState()Ljava/lang/Thread$State;", local<state>},
    });

}  // namespace

void attach_thread(JavaThread& thread, Object* group, std::string_view name, ThreadRole role, bool is_daemon) {
  // The constructor takes the priority from the current thread, which is the new one itself.
  Object* thread_object = kThread.allocate(thread);
  if (runs(kOnly17)) kPriority(thread_object) = kNormalPriority;
  thread.thread_object = thread_object;
  Object* usual_group = on_first_node<&main_group>(thread, group);
  if (group == nullptr) group = usual_group;
  if (name.empty()) {
    kInitUnnamedThread(thread, thread_object, group, kNull);
  } else {
    kInitThread(thread, thread_object, group, new_string(thread, name));
  }
  kDaemon(thread_object) = is_daemon;
  on_first_node<&add_thread>(thread, thread_object, the_vm.node->self(), role, is_daemon);
  bind(thread, thread_object, role);
  base::only_oversees();  // As main does.
}

void start_service_thread(JavaThread& thread, const char* name, void (*body)(JavaThread&)) {
  const auto attach_and_run = [=](JavaThread& service) {
    guarded(
        [&] { attach_thread(service, kParentGroup(directory().main_thread_group), name, ThreadRole::service, true); });
    take_exception(service);
    body(service);
  };
  if (!try_start_vm_thread(name, attach_and_run)) throw_out_of_threads(thread);
}

void detach_thread(JavaThread& thread) {
  Object* thread_object = thread.thread_object;
  if (Object* uncaught = take_exception(thread)) guarded([&] { kDispatchUncaught(thread, thread_object, uncaught); });
  if (Object* second = take_exception(thread)) {
    fmt::print(stderr, "\nException: {} thrown from the UncaughtExceptionHandler in thread \"{}\"\n",
               class_of(second).java_name(), to_utf8(kName(thread_object)));
  }
  guarded([&] { kExit(thread, thread_object); });
  take_exception(thread);
  exit_native_monitors(thread);
  // Its place is free before a joiner can start the next thread. The program cannot end before the joiner does.
  on_first_node<&forget_thread>(thread, thread_object);
  const ScopedMonitor locked(thread, thread_object);
  store_volatile(thread, kStatus(thread_object), raw(ThreadStatus::terminated));
  store_volatile(thread, kThreadId(thread_object), 0);
  the_vm.monitors->notify_all(thread, thread_object);
  if (wants_trace()) trace_thread_end();
}

void thread_arrived(JavaThread& thread) {
  const std::string name = name_of_thread(thread.thread_object);
  name_own_thread(name);
  if (wants_trace()) trace_thread_start(name);
  java_threads.add();
}

std::string name_of_thread(Object* thread_object) { return to_standard_utf8(kName(thread_object)); }

void wait_for_non_daemon_threads(JavaThread& thread) {
  thread.blocked([] { directory().threads.wait_for_non_daemons(); });
}

Object* all_threads(JavaThread& thread) {
  for (;;) {
    Object* array = kThread.new_array(thread, directory().threads.live_threads().size());
    const std::vector<Object*> threads = directory().threads.live_threads();
    if (threads.size() != references_in(array).size()) continue;
    std::ranges::copy(threads, array->elements<Object*>());
    return array;
  }
}

bool is_daemon(Object* thread_object) { return kDaemon(thread_object); }

// A plain read will do: whoever has reason to signal a thread has synchronised with its start.
ThreadId id_of_thread(Object* thread_object) { return ThreadId{kThreadId(thread_object)}; }

Sighting sight_thread(JavaThread& thread, Object* thread_object) {
  const ThreadId id{load_volatile(thread, kThreadId(thread_object))};
  if (is_virtual(thread_object) || is_absent_carrier(thread_object)) return {.status = ThreadStatus::runnable};
  if (id == ThreadId{}) return {.status = ThreadStatus{load_volatile(thread, kStatus(thread_object))}};
  return on_node<&sight_here>(thread, locate(thread, id), id);
}

}  // namespace cojvm::vm::jdk
