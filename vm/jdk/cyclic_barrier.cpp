// With several nodes, CyclicBarrier keeps its state in monitors::Barriers instead of behind its lock.

#include "vm/jdk/cyclic_barrier.hpp"

#include "monitors/barriers.hpp"
#include "vm/jdk/builtins.hpp"
#include "vm/jdk/hold_ups.hpp"
#include "vm/jdk/waiting.hpp"
#include "vm/runtime/synchronization.hpp"

namespace cojvm::vm::jdk {
namespace {

using monitors::BarrierAnswer;
using monitors::BarrierOutcome;
using monitors::BarrierStep;

const KnownClass kBarrier("java/util/concurrent/CyclicBarrier");
const KnownField<std::int32_t> kParties(kBarrier, "parties", "I");
const KnownField<Object*> kAction(kBarrier, "barrierCommand", "Ljava/lang/Runnable;");
const KnownField<Object*> kTrip(kBarrier, "trip", "Ljava/util/concurrent/locks/Condition;");
const KnownClass kWorker("java/util/concurrent/ForkJoinWorkerThread");
const KnownField<Object*> kWorkerPool(kWorker, "pool", "Ljava/util/concurrent/ForkJoinPool;");
const KnownClass kPool("java/util/concurrent/ForkJoinPool");
const KnownField<std::int64_t> kPoolControl(kPool, "ctl", "J");
const KnownMethod kTryCompensate17(kPool, "tryCompensate", "(J)I", kOnly17);
const KnownMethod kTryCompensate21(kPool, "tryCompensate", "(JZ)I", kOnly21);
const KnownMethod kTryCompensate25(kPool, "tryCompensate", "(J)I", kSince25);
const KnownMethod kUncompensate(kPool, "uncompensate", "()V");
const KnownClass kRunnable("java/lang/Runnable");
const KnownMethod kRun(kRunnable, "run", "()V");

BarrierAnswer ask(JavaThread& thread, Object* barrier, BarrierStep step, threads::Deadline deadline = {}) {
  const auto wait = [&](bool may_give_up) {
    const ScopedStatus status(thread, deadline ? ThreadStatus::parked_timed : ThreadStatus::parked, barrier);
    if (!may_give_up) {
      thread.await_signal();
      return true;
    }
    if (thread.await_signal_interruptibly(deadline)) return true;
    return !is_interrupted(thread) && !(deadline && std::chrono::steady_clock::now() >= *deadline);
  };
  const monitors::BarrierRequest request{.barrier = reinterpret_cast<std::uintptr_t>(barrier),
                                         .parties = kParties(barrier),
                                         .step = step,
                                         .has_action = kAction(barrier) != nullptr};
  return the_vm.monitors->barriers().ask(thread, request, wait);
}

/// Lets a ForkJoinPool make up for a worker that is about to wait, as its `managedBlock` would. Returns the pool if
/// that must be told when the wait is over.
Object* compensate_in_pool(JavaThread& thread) try {
  Object* pool = kWorker.is_instance(thread.thread_object) ? kWorkerPool(thread.thread_object) : nullptr;
  while (pool != nullptr && !is_interrupted(thread)) {
    const KnownMethod& attempt = runs(kOnly17) ? kTryCompensate17 : runs(kOnly21) ? kTryCompensate21 : kTryCompensate25;
    constexpr bool kMaySaturate = false;  // Only 21 asks.
    const auto outcome =
        attempt(thread, pool, load_volatile(thread, kPoolControl(pool)), kMaySaturate).as<std::int32_t>();
    if (outcome >= 0) return outcome > 0 ? pool : nullptr;
  }
  return nullptr;
} catch (const Thrown&) {
  // A pool that may have no more threads goes without.
  if (!is_pending(thread, Exception::rejected_execution)) throw;
  take_exception(thread);
  return nullptr;
}

BarrierAnswer arrive(JavaThread& thread, Object* barrier, bool is_timed, std::int64_t nanoseconds) {
  if (is_interrupted(thread)) return ask(thread, barrier, BarrierStep::refuse);
  // In the library too, only a wait without a time limit is a managed block.
  if (!is_timed) {
    Object* pool = kParties(barrier) > 1 ? compensate_in_pool(thread) : nullptr;
    const BarrierAnswer answer = ask(thread, barrier, BarrierStep::arrive);
    if (pool != nullptr) kUncompensate(thread, pool);
    return answer;
  }
  if (nanoseconds <= 0) return ask(thread, barrier, BarrierStep::arrive_if_last);
  return ask(thread, barrier, BarrierStep::arrive, deadline_after(std::chrono::nanoseconds(nanoseconds)));
}

void run_action(JavaThread& thread, Object* barrier) {
  guarded([&] { kRun(thread, kAction(barrier)); });
  Object* const failure = take_exception(thread);
  ask(thread, barrier, failure == nullptr ? BarrierStep::end_action : BarrierStep::fail_action);
  if (failure != nullptr) throw_object(thread, failure);
}

std::int32_t await(JavaThread& thread, Object* barrier, bool is_timed, std::int64_t nanoseconds) {
  for (;;) {
    const BarrierAnswer answer = arrive(thread, barrier, is_timed, nanoseconds);
    switch (answer.outcome) {
      case BarrierOutcome::run_action:
        run_action(thread, barrier);
        return 0;
      case BarrierOutcome::passed:
        return answer.count;
      case BarrierOutcome::broken:
        throw_new(thread, Exception::broken_barrier);
      case BarrierOutcome::broken_by_caller:
        throw_if_interrupted(thread);
        throw_new(thread, Exception::timeout);
      case BarrierOutcome::arrive_again:
        break;
    }
  }
}

bool is_broken(JavaThread& thread, Object* barrier) {
  return ask(thread, barrier, BarrierStep::inspect).outcome == BarrierOutcome::broken;
}

std::int32_t count_waiting(JavaThread& thread, Object* barrier) {
  return ask(thread, barrier, BarrierStep::inspect).count;
}

void reset(JavaThread& thread, Object* barrier) { ask(thread, barrier, BarrierStep::reset); }

/// A thread at a barrier does not write its blocker down, which would dirty a page at every step.
Object* blocker_of(JavaThread& thread, Object* target) {
  if (Object* blocker = load_volatile(thread, park_blocker_of(non_null(thread, target)))) return blocker;
  const HoldUp hold_up = what_holds_up(thread, target);
  return is_parked(hold_up.status) ? as_library_blocker(hold_up.lock) : nullptr;
}

const Builtins kLockSupportBuiltins("java/util/concurrent/locks/LockSupport",
                                    {{"getBlocker(Ljava/lang/Thread;)Ljava/lang/Object;", local<blocker_of>}},
                                    Builtins::When::several_nodes);
const Builtins kBarrierBuiltins("java/util/concurrent/CyclicBarrier",
                                {{"dowait(ZJ)I", lengthy<local<await>>},
                                 {"isBroken()Z", local<is_broken>},
                                 {"getNumberWaiting()I", local<count_waiting>},
                                 {"reset()V", local<reset>}},
                                Builtins::When::several_nodes);

}  // namespace

Object* as_library_blocker(Object* awaited) {
  return the_vm.is_distributed && kBarrier.is_instance(awaited) ? kTrip(awaited) : awaited;
}

void confirm_barrier_arrivals(JavaThread& thread, Object* barrier) {
  if (the_vm.is_distributed && kBarrier.is_instance(barrier)) ask(thread, barrier, BarrierStep::ping);
}

}  // namespace cojvm::vm::jdk
