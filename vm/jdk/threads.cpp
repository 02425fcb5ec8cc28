#include "vm/jdk/threads.hpp"

#include <condition_variable>
#include <future>
#include <map>
#include <thread>

#include "base/counters.hpp"
#include "vm/diagnosis/trace.hpp"
#include "vm/jdk/builtins.hpp"
#include "vm/jdk/cyclic_barrier.hpp"
#include "vm/jdk/strings.hpp"
#include "vm/jni/jni_state.hpp"
#include "vm/runtime/roots.hpp"
#include "vm/runtime/synchronization.hpp"

namespace cojvm::vm::jdk {
namespace {

base::Counter java_threads("java_threads");

constinit const KnownField<std::uint64_t> kThreadId(kThread, "eetop");
constinit const KnownField<std::int32_t> kStatus(kThread, "threadStatus");
constinit const KnownField<std::int32_t> kPriority(kThread, "priority");
constinit const KnownField<bool> kDaemon(kThread, "daemon");
constinit const KnownField<Object*> kName(kThread, "name");
constinit const KnownField<Object*> kGroup(kThread, "group");
constinit const KnownField<std::int64_t> kStackSize(kThread, "stackSize");
constinit const KnownMethod kInitThread(kThread, "<init>", "(Ljava/lang/ThreadGroup;Ljava/lang/String;)");
constinit const KnownMethod kInitUnnamedThread(kThread, "<init>", "(Ljava/lang/ThreadGroup;Ljava/lang/Runnable;)");
constinit const KnownMethod kRun(kThread, "run");
constinit const KnownMethod kExit(kThread, "exit");
constinit const KnownMethod kDispatchUncaught(kThread, "dispatchUncaughtException");
constinit const KnownClass kThreadGroup("java/lang/ThreadGroup");
constinit const KnownField<Object*> kParentGroup(kThreadGroup, "parent");
constinit const KnownClass kInnocuousThread("jdk/internal/misc/InnocuousThread");
constinit const KnownClass kVm("jdk/internal/misc/VM");
constinit const KnownMethod kToThreadState(kVm, "toThreadState");

constexpr std::int32_t kNormalPriority = 5;

/// On the first node: the cluster's live threads, and where they run.
class Placement {
 public:
  /// A program's thread goes to the node with the fewest of them.
  NodeId add(Object* thread_object, ThreadRole role, bool is_daemon, bool may_move) {
    const std::lock_guard lock(mutex_);
    const std::span<unsigned> loads = std::span(loads_).first(may_move ? the_vm.node->node_count() : 1);
    const auto node = static_cast<NodeId>(std::ranges::min_element(loads) - loads.begin());
    threads_[keep_forever(thread_object)] = {++started_, node, role, is_daemon};
    loads_[raw(node)] += role == ThreadRole::program ? 1 : 0;
    non_daemons_ += is_daemon ? 0 : 1;
    peak_ = std::max<unsigned>(peak_, threads_.size());
    return node;
  }

  void remove(Object* thread_object) {
    const std::lock_guard lock(mutex_);
    const Place place = threads_.extract(thread_object).mapped();
    release(thread_object);
    loads_[raw(place.node)] -= place.role == ThreadRole::program ? 1 : 0;
    non_daemons_ -= place.is_daemon ? 0 : 1;
    if (non_daemons_ == 0) only_daemons_left_.notify_all();
  }

  void wait_for_non_daemons() {
    std::unique_lock lock(mutex_);
    only_daemons_left_.wait(lock, [&] { return non_daemons_ == 0; });
  }

  ThreadCounts counts() {
    const std::lock_guard lock(mutex_);
    const auto live = static_cast<unsigned>(threads_.size());
    return {started_, live, peak_, live - non_daemons_};
  }

  void reset_peak() {
    const std::lock_guard lock(mutex_);
    peak_ = threads_.size();
  }

  /// Oldest first. The caller must reach no safepoint before it has stored them.
  std::vector<Object*> live_threads() {
    const std::lock_guard lock(mutex_);
    std::vector<Object*> objects;
    objects.reserve(threads_.size());
    for (const auto& [object, place] : threads_) objects.push_back(object);
    std::ranges::sort(objects, {}, [&](Object* object) { return threads_[object].serial; });
    return objects;
  }

 private:
  struct Place {
    std::uint64_t serial;
    NodeId node;
    ThreadRole role;
    bool is_daemon;
  };

  std::mutex mutex_;
  std::condition_variable only_daemons_left_;
  std::map<Object*, Place> threads_;
  std::array<unsigned, kMaxNodes> loads_{};
  unsigned non_daemons_ = 0;
  unsigned peak_ = 0;
  std::uint64_t started_ = 0;
};

Placement placement;
/// The first attached thread's group.
Object* main_group = nullptr;

NodeId place_thread(JavaThread& /*thread*/, Object* thread_object, ThreadRole role, bool is_daemon) {
  return placement.add(thread_object, role, is_daemon, role == ThreadRole::program);
}

void forget_thread(JavaThread& /*thread*/, Object* thread_object) { placement.remove(thread_object); }

void bind(JavaThread& thread, Object* thread_object, ThreadRole role) {
  if (wants_trace()) trace_thread_start(to_standard_utf8(kName(thread_object)));
  thread.thread_object = thread_object;
  thread.status = raw(ThreadStatus::runnable);
  store_volatile(thread, kThreadId(thread_object), raw(thread.id));
  store_volatile(thread, kStatus(thread_object), raw(ThreadStatus::runnable));
  if (role == ThreadRole::program) java_threads.add();
}

/// Returns once the new thread is alive and can be signalled; false if the system has no thread to give.
bool spawn(JavaThread& thread, Object* thread_object, ThreadRole role) {
  const auto is_bound = std::make_shared<std::promise<void>>();
  const std::future<void> bound = is_bound->get_future();
  const auto body = [=](JavaThread& started) {
    bind(started, thread_object, role);
    is_bound->set_value();
    std::this_thread::yield();  // The starter may share this core, and have more threads to start.
    guarded([&] { kRun(started, thread_object); });
    detach_thread(started);
  };
  const std::size_t stack_bytes = std::max<std::int64_t>(kStackSize(thread_object), 0);
  if (!try_start_vm_thread(to_utf8(kName(thread_object)), body, stack_bytes)) return false;
  thread.blocked([&] { bound.wait(); });
  return true;
}

[[noreturn]] void throw_out_of_threads(JavaThread& thread) {
  throw_out_of_memory(thread,
                      "unable to create native thread: possibly out of memory or process/resource limits reached");
}

void start(JavaThread& thread, Object* thread_object) {
  const bool is_service = kParentGroup(kGroup(thread_object)) == nullptr || kInnocuousThread.is_instance(thread_object);
  const ThreadRole role = is_service ? ThreadRole::service : ThreadRole::program;
  const NodeId node = on_first_node<&place_thread>(thread, thread_object, role, kDaemon(thread_object));
  if (on_node<&spawn>(thread, node, thread_object, role)) return;
  on_first_node<&forget_thread>(thread, thread_object);
  throw_out_of_threads(thread);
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

const Builtins kThreadBuiltins("java/lang/Thread",
                               {
                                   {"registerNatives", nothing},
                                   {"currentThread", [](JavaThread& thread, Method&,
                                                        const Value*) { return Value::of(thread.thread_object); }},
                                   {"start0", local<start>},
                                   {"getState", local<state>},
                                   {"getThreads", central<all_threads>},
                                   {"setPriority0", nothing},
                                   {"setNativeName", nothing},
                                   {"clearInterruptEvent", nothing},
                                   {"stop0", refused},
                                   {"suspend0", refused},
                                   {"resume0", refused},
                               });

}  // namespace

void attach_thread(JavaThread& thread, Object* group, std::string_view name, ThreadRole role, bool is_daemon) {
  // The constructor takes the priority from the current thread, which is the new one itself.
  Object* thread_object = kThread.allocate(thread);
  kPriority(thread_object) = kNormalPriority;
  thread.thread_object = thread_object;
  if (main_group == nullptr) main_group = keep_forever(group);
  if (group == nullptr) group = main_group;
  if (name.empty()) {
    kInitUnnamedThread(thread, thread_object, group, kNull);
  } else {
    kInitThread(thread, thread_object, group, new_string(thread, name));
  }
  kDaemon(thread_object) = is_daemon;
  placement.add(thread_object, role, is_daemon, false);
  bind(thread, thread_object, role);
}

void start_service_thread(JavaThread& thread, const char* name, void (*body)(JavaThread&)) {
  const auto attach_and_run = [=](JavaThread& service) {
    guarded([&] { attach_thread(service, kParentGroup(main_group), name, ThreadRole::service, true); });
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
  thread.jni->exit_monitors();
  // Its place is free before a joiner can start the next thread. The program cannot end before the joiner does.
  on_first_node<&forget_thread>(thread, thread_object);
  const ScopedMonitor locked(thread, thread_object);
  store_volatile(thread, kStatus(thread_object), raw(ThreadStatus::terminated));
  store_volatile(thread, kThreadId(thread_object), 0);
  the_vm.monitors->notify_all(thread, thread_object);
  if (wants_trace()) trace_thread_end();
}

void wait_for_non_daemon_threads(JavaThread& thread) {
  thread.blocked([] { placement.wait_for_non_daemons(); });
}

Object* all_threads(JavaThread& thread) {
  for (;;) {
    Object* array = kThread.new_array(thread, placement.live_threads().size());
    const std::vector<Object*> threads = placement.live_threads();
    if (threads.size() != references_in(array).size()) continue;
    std::ranges::copy(threads, array->elements<Object*>());
    return array;
  }
}

// A plain read will do: whoever has reason to signal a thread has synchronised with its start.
ThreadId id_of_thread(Object* thread_object) { return ThreadId{kThreadId(thread_object)}; }

Sighting sight_thread(JavaThread& thread, Object* thread_object) {
  const ThreadId id{load_volatile(thread, kThreadId(thread_object))};
  if (id == ThreadId{}) return {.status = ThreadStatus{load_volatile(thread, kStatus(thread_object))}};
  return on_node<&sight_here>(thread, node_of(id), id);
}

ThreadCounts count_threads() { return placement.counts(); }
void reset_peak_thread_count() { placement.reset_peak(); }

}  // namespace cojvm::vm::jdk
