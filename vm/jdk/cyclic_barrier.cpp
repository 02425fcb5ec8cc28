// With several nodes, CyclicBarrier keeps its state in monitors::Barriers instead of behind its lock.

#include "monitors/barriers.hpp"
#include "vm/jdk/builtins.hpp"
#include "vm/jdk/threads.hpp"
#include "vm/jdk/waiting.hpp"

namespace cojvm::vm::jdk {
namespace {

using monitors::BarrierAnswer;
using monitors::BarrierOutcome;
using monitors::BarrierStep;
using Patience = monitors::Barriers::Patience;

constinit const KnownClass kBarrier("java/util/concurrent/CyclicBarrier");
constinit const KnownField<std::int32_t> kParties(kBarrier, "parties");
constinit const KnownField<Object*> kAction(kBarrier, "barrierCommand");
constinit const KnownClass kRunnable("java/lang/Runnable");
constinit const KnownMethod kRun(kRunnable, "run");

BarrierAnswer ask(JavaThread& thread, Object* barrier, BarrierStep step, const Patience* patience = nullptr) {
  const std::int32_t parties = kParties(barrier);
  const bool is_timed = patience != nullptr && patience->deadline;
  const ScopedStatus status(thread, is_timed ? ThreadStatus::parked_timed : ThreadStatus::parked, barrier);
  return the_vm.monitors->barriers().ask(thread, barrier, step, parties, patience);
}

void run_action(JavaThread& thread, Object* barrier) {
  guarded([&] { kRun(thread, kAction(barrier)); });
  Object* const failure = take_exception(thread);
  ask(thread, barrier, failure == nullptr ? BarrierStep::end_action : BarrierStep::fail_action);
  if (failure != nullptr) throw_object(thread, failure);
}

std::int32_t await(JavaThread& thread, Object* barrier, bool is_timed, std::int64_t nanoseconds) {
  const BarrierStep arrive = kAction(barrier) != nullptr ? BarrierStep::arrive_with_action : BarrierStep::arrive;
  Patience patience{.is_interrupted = [&] { return is_interrupted(thread); }};
  if (is_timed) patience.deadline = deadline_after(std::chrono::nanoseconds(std::max<std::int64_t>(nanoseconds, 0)));
  const BarrierAnswer answer =
      is_interrupted(thread) ? ask(thread, barrier, BarrierStep::refuse) : ask(thread, barrier, arrive, &patience);
  switch (answer.outcome) {
    case BarrierOutcome::run_action:
      run_action(thread, barrier);
      break;
    case BarrierOutcome::broken:
      throw_new(thread, "java/util/concurrent/BrokenBarrierException");
    case BarrierOutcome::broken_by_caller:
      throw_if_interrupted(thread);
      throw_new(thread, "java/util/concurrent/TimeoutException");
    case BarrierOutcome::passed:
      break;
  }
  return answer.count;
}

bool is_broken(JavaThread& thread, Object* barrier) {
  return ask(thread, barrier, BarrierStep::inspect).outcome == BarrierOutcome::broken;
}

std::int32_t count_waiting(JavaThread& thread, Object* barrier) {
  return ask(thread, barrier, BarrierStep::inspect).count;
}

void reset(JavaThread& thread, Object* barrier) { ask(thread, barrier, BarrierStep::reset); }

const Builtins kBarrierBuiltins("java/util/concurrent/CyclicBarrier",
                                {{"dowait", local<await>},
                                 {"isBroken", local<is_broken>},
                                 {"getNumberWaiting", local<count_waiting>},
                                 {"reset", local<reset>}},
                                Builtins::When::several_nodes);

}  // namespace
}  // namespace cojvm::vm::jdk
