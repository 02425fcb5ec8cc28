// Sleeping, waiting, parking, and the interrupts that end them.

#include "vm/jdk/waiting.hpp"

#include <thread>

#include "vm/jdk/builtins.hpp"
#include "vm/jdk/threads.hpp"
#include "vm/jdk/trips.hpp"
#include "vm/runtime/synchronization.hpp"

namespace cojvm::vm::jdk {
namespace {

using Clock = std::chrono::steady_clock;

const KnownField<std::uint8_t> kInterrupted(kThread, "interrupted", "Z");

void check_timeout(JavaThread& thread, std::int64_t milliseconds) {
  if (milliseconds < 0) throw_new(thread, Exception::illegal_argument, "timeout value is negative");
}

void check_owner(JavaThread& thread, bool is_owner) {
  if (!is_owner) throw_new(thread, Exception::illegal_monitor_state, "current thread is not owner");
}

void yield(JavaThread& thread) {
  thread.blocked([] { std::this_thread::yield(); });
}

template <typename Unit>
void sleep_for(JavaThread& thread, std::int64_t time) {
  check_timeout(thread, time);
  const Clock::time_point deadline = deadline_after(Unit(time));
  const ScopedStatus status(thread, ThreadStatus::sleeping);
  if (time == 0) yield(thread);
  for (;;) {
    throw_if_interrupted(thread, "sleep interrupted");
    if (Clock::now() >= deadline) return;
    thread.sleep(deadline);
  }
}

void wait_on(JavaThread& thread, Object* object, std::int64_t milliseconds) {
  check_timeout(thread, milliseconds);
  check_owner(thread, the_vm.monitors->holds(thread, object));
  throw_if_interrupted(thread);
  const bool is_timed = milliseconds != 0;
  const ScopedStatus status(thread, is_timed ? ThreadStatus::waiting_timed : ThreadStatus::waiting, object);
  const threads::Deadline deadline =
      is_timed ? threads::Deadline(deadline_after(std::chrono::milliseconds(milliseconds))) : std::nullopt;
  if (the_vm.monitors->wait(thread, object, deadline) != monitors::WaitResult::notified) throw_if_interrupted(thread);
}

void park(JavaThread& thread, Object* /*unsafe*/, bool is_absolute, std::int64_t time) {
  threads::Deadline deadline;
  if (is_absolute) {
    const auto now = std::chrono::floor<std::chrono::milliseconds>(the_vm.node->wall_time());
    deadline = deadline_after(std::max(std::chrono::milliseconds(time), now) - now);
  } else if (time != 0) {
    deadline = deadline_after(std::chrono::nanoseconds(std::max<std::int64_t>(time, 0)));
  }
  if (is_interrupted(thread)) deadline = Clock::now();  // It still uses up a permit.
  const ScopedStatus status(thread, deadline ? ThreadStatus::parked_timed : ThreadStatus::parked);
  thread.park(deadline);
}

void send(Object* thread_object, LetterKind signal) {
  const ThreadId id = thread_object == nullptr ? ThreadId{} : id_of_thread(thread_object);
  if (id != ThreadId{}) signal_thread(id, signal);
}

const Builtins kObjectBuiltins("java/lang/Object", {

                                                       {"notify()V", local<[](JavaThread& thread, Object* object) {
                                                          check_owner(thread, the_vm.monitors->notify(thread, object));
                                                        }>},
                                                       {"notifyAll()V", local<[](JavaThread& thread, Object* object) {
                                                          check_owner(thread,
                                                                      the_vm.monitors->notify_all(thread, object));
                                                        }>},
                                                   });
const Builtins kThreadBuiltins("java/lang/Thread",
                               {

                                   {"holdsLock(Ljava/lang/Object;)Z", local<[](JavaThread& thread, Object* object) {
                                      return the_vm.monitors->holds(thread, non_null(thread, object));
                                    }>},
                                   {"interrupt0()V",
                                    local<[](Object* thread_object) { send(thread_object, LetterKind::interrupt); }>},
                               });
const Builtins kBuiltinsByRelease[] = {
    {"java/lang/Object", kOnly17, {{"wait(J)V", lengthy<local<wait_on>>}}},
    {"java/lang/Object", kSince21, {{"wait0(J)V", lengthy<local<wait_on>>}}},
    {"java/lang/Thread", kOnly17, {{"yield()V", lengthy<local<yield>>}}},
    {"java/lang/Thread", kSince21, {{"yield0()V", lengthy<local<yield>>}}},
    {"java/lang/Thread", kOnly17, {{"sleep(J)V", lengthy<local<sleep_for<std::chrono::milliseconds>>>}}},
    {"java/lang/Thread", kOnly21, {{"sleep0(J)V", lengthy<local<sleep_for<std::chrono::nanoseconds>>>}}},
    {"java/lang/Thread", kSince25, {{"sleepNanos0(J)V", lengthy<local<sleep_for<std::chrono::nanoseconds>>>}}},
};

const Builtins kUnsafeBuiltins(
    "jdk/internal/misc/Unsafe",
    {
        {"park(ZJ)V", lengthy<local<park>>},
        {"unpark(Ljava/lang/Object;)V",
         local<[](Object*, Object* thread_object) { send(thread_object, LetterKind::unpark); }>},
    });

}  // namespace

bool is_interrupted(JavaThread& thread) {
  if (is_on_trip(thread)) mount_guest(thread);  // Or else no interrupt would end its wait.
  thread.clear_interrupt();
  return load_volatile(thread, kInterrupted(thread.thread_object)) != 0;
}

void throw_if_interrupted(JavaThread& thread, std::string_view message) {
  if (!is_interrupted(thread)) return;
  store_volatile(thread, kInterrupted(thread.thread_object), 0);
  // Its carrier only had a copy of the interrupt.
  if (thread.virtual_thread != nullptr) store_volatile(thread, kInterrupted(thread.virtual_thread), 0);
  throw_new(thread, Exception::interrupted, message);
}

}  // namespace cojvm::vm::jdk
