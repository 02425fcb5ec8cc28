#include "vm/jdk/virtual_threads.hpp"

#include <fstream>

#include "base/counters.hpp"
#include "vm/interpreter/continuations.hpp"
#include "vm/jdk/builtins.hpp"
#include "vm/jdk/threads.hpp"
#include "vm/jdk/trips.hpp"
#include "vm/runtime/synchronization.hpp"

namespace cojvm::vm::jdk {
namespace {

using Int = std::int32_t;
using Long = std::int64_t;

base::Counter virtual_thread_runs("virtual_thread_runs");

const KnownMethod kEnter(kContinuation, "enter", "(Ljdk/internal/vm/Continuation;Z)V");
const KnownClass kScheduler("cojvm/runtime/Scheduler");
const KnownField<Object*> kTheScheduler(kScheduler, "INSTANCE", "Lcojvm/runtime/Scheduler;");
const KnownClass kNodeThread("cojvm/runtime/NodeThread");
const KnownField<Int> kOwnNode(kNodeThread, "node", "I");

/// As Continuation.pinnedReason takes it.
Value code_of(Pinning pinning) { return Value::of(pinning == Pinning::none ? 0 : raw(pinning) + 1); }

Value enter(JavaThread& thread, Method& /*method*/, const Value* arguments) noexcept {
  Object* const continuation = arguments[0].object();
  Leg leg{.frozen = kFrozenFrames(continuation)};
  kFrozenFrames(continuation) = nullptr;
  Method* const first = leg.frozen == nullptr ? &*kEnter : nullptr;
  if (arguments[2].as<bool>()) {
    virtual_thread_runs.add();
    if (run_or_leave(thread, leg, first, arguments)) return {};
  } else {
    run_continuation(thread, leg, first, arguments, false);
  }
  kFrozenFrames(continuation) = leg.frozen;
  return {};
}

Value unpin(JavaThread& thread, Method& /*method*/, const Value* /*arguments*/) noexcept {
  if (!leave_critical_section()) raise(thread, Exception::illegal_state, "not pinned");
  return {};
}

Value set_current_thread(JavaThread& thread, Method& /*method*/, const Value* arguments) noexcept {
  set_virtual_thread(thread, arguments[1].object() != thread.thread_object ? arguments[1].object() : nullptr);
  return {};
}

Value scoped_value_cache(JavaThread& thread, Method& /*method*/, const Value* /*arguments*/) noexcept {
  return Value::of(kScopedValueCache(thread.thread_object));
}

// Every switch sets it, mostly from null to null, and a write would dirty a page.
Value set_scoped_value_cache(JavaThread& thread, Method& /*method*/, const Value* arguments) noexcept {
  ReferenceSlot& cache = kScopedValueCache(thread.thread_object);
  if (cache != arguments[0].object()) cache = arguments[0].object();
  return {};
}

/// On the first node. The library keeps the lowest for the first thread.
Long take_ids(JavaThread& /*thread*/, Long count) {
  static std::atomic<Long> next{4};
  return next.fetch_add(count);
}

/// Ids follow the order of creation, until a thread elsewhere has made so many that it takes them in blocks.
Long next_thread_id(JavaThread& thread) {
  constexpr Long kSingleIds = 100, kBlock = 1000;
  static constinit thread_local Long taken = 0, next = 0, end = 0;
  if (the_vm.is_first_node || ++taken <= kSingleIds) return consult_node<&take_ids>(thread, kFirstNode, 1);
  if (next == end) end = (next = consult_node<&take_ids>(thread, kFirstNode, kBlock)) + kBlock;
  return next++;
}

Object* scheduler(JavaThread& thread) {
  initialize(thread, *kScheduler);
  return kTheScheduler();
}

/// For a thread of this node: whether the operating system has it waiting for something other than a processor.
bool is_asleep(Object* thread_object) {
  clockid_t clock{};
  if (!with_thread(id_of_thread(thread_object), [&](JavaThread& target) { clock = target.cpu_clock; })) return false;
  // Linux makes the id of a thread's clock from that of the thread. The state follows the name, which is in brackets.
  std::string line;
  std::getline(std::ifstream(fmt::format("/proc/self/task/{}/stat", ~(clock >> 3))), line);
  return !line.empty() && !line.substr(line.rfind(')')).starts_with(") R");
}

/// The library's thread that takes virtual threads from monitors' queues. Here they wait on their carriers.
void wait_for_ever(JavaThread& thread) {
  for (;;) thread.await_signal();
}

const Builtins kBuiltins[] = {
    {"jdk/internal/vm/ContinuationSupport", kSince21, {{"isSupported0()Z", local<[] { return true; }>}}},
    {kContinuation.name(),
     kSince21,
     {
         {"registerNatives()V", nothing},
         {"enterSpecial(Ljdk/internal/vm/Continuation;ZZ)V", enter},
         {"doYield()I", [](JavaThread& thread, Method&, const Value*) { return code_of(begin_yield(thread)); }},
         {"isPinned0(Ljdk/internal/vm/ContinuationScope;)I",
          [](JavaThread& thread, Method&, const Value*) { return code_of(pinning_of(thread)); }},
         {"pin()V", local<enter_critical_section>},
         {"unpin()V", unpin},
         {"isStarted()Z", local<[](Object* continuation) { return kFrozenFrames(continuation) != nullptr; }>},
         {"isEmpty()Z", local<[](Object* continuation) { return kFrozenFrames(continuation) == nullptr; }>},
     }},
    {kThread.name(),
     kSince21,
     {
         {"setCurrentThread(Ljava/lang/Thread;)V", set_current_thread},
         {"scopedValueCache()[Ljava/lang/Object;", scoped_value_cache},
         {"setScopedValueCache([Ljava/lang/Object;)V", set_scoped_value_cache},
         // The stock VM may drop a thread's bindings, and then finds them on the stack. We never drop them.
         {"findScopedValueBindings()Ljava/lang/Object;", nothing},
         {"ensureMaterializedForStackWalk(Ljava/lang/Object;)V", nothing},
     }},
    {"java/lang/Thread$ThreadIdentifiers", kSince21, {{"<clinit>()V", nothing}, {"next()J", local<next_thread_id>}}},
    {kVirtualThread.name(),
     kSince21,
     {
         {"registerNatives()V", nothing},
         {"createDefaultScheduler()Ljava/util/concurrent/ForkJoinPool;", local<scheduler>},
         {"notifyJvmtiStart()V", nothing},
         {"notifyJvmtiEnd()V", nothing},
         {"notifyJvmtiMount(Z)V", nothing},
         {"notifyJvmtiUnmount(Z)V", nothing},
     }},
    {kVirtualThread.name(),
     kOnly21,
     {
         {"createDelayedTaskScheduler()Ljava/util/concurrent/ScheduledExecutorService;", local<scheduler>},
         {"notifyJvmtiHideFrames(Z)V", nothing},
     }},
    {kVirtualThread.name(),
     kSince25,
     {
         {"notifyJvmtiDisableSuspend(Z)V", nothing},
         {"postPinnedEvent(Ljava/lang/String;)V", nothing},
         {"takeVirtualThreadListToUnblock()Ljava/lang/VirtualThread;", lengthy<local<wait_for_ever>>},
     }},
    {kNodeThread.name(),
     {
         {"here()I", local<[] { return raw(the_vm.node->self()); }>},
         {"nodeCount()I", local<[] { return the_vm.node->node_count(); }>},
         {"isAsleep()Z", local<is_asleep>},
     }},
};

}  // namespace

bool is_virtual(Object* thread_object) { return kVirtualThread.is(class_of(thread_object)); }

bool is_carrier(Object* thread_object) { return kCarrierThread.is(class_of(thread_object)); }

std::optional<NodeId> node_of_scheduler_thread(Object* thread_object) {
  if (!kNodeThread.is_ancestor_of(class_of(thread_object))) return std::nullopt;
  return static_cast<NodeId>(kOwnNode(thread_object));
}

void set_virtual_thread(JavaThread& thread, Object* mounted) {
  thread.itinerary.pins += (mounted != nullptr ? 1 : 0) - (thread.virtual_thread != nullptr ? 1 : 0);
  thread.virtual_thread = mounted;
}

}  // namespace cojvm::vm::jdk
