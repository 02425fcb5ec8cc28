#include "vm/runtime/thread_status.hpp"

#include "monitors/monitors.hpp"
#include "vm/runtime/vm.hpp"

namespace cojvm::vm {
namespace {

std::atomic<bool> are_waits_timed{false};

/// Null for a runnable thread, as one that waits for a class is.
WaitTallies::Tally* tally_for(JavaThread& thread, ThreadStatus status) {
  if (status == ThreadStatus::runnable) return nullptr;
  return status == ThreadStatus::blocked ? &thread.tallies.blocked : &thread.tallies.waited;
}

/// For the only writer.
template <typename T>
void increment(std::atomic<T>& number) {
  number.store(number.load(std::memory_order_relaxed) + 1, std::memory_order_release);
}

void set_status(JavaThread& thread, ThreadStatus status, Object* monitor) {
  increment(thread.tallies.serial);
  thread.awaited_monitor.store(monitor, std::memory_order_release);
  thread.status.store(status, std::memory_order_release);
}

Sighting::Waits waits_in(const WaitTallies::Tally& tally, JavaThread& thread, ThreadStatus status) {
  if (!are_waits_timed) return {.count = tally.count};
  std::int64_t nanoseconds = tally.nanoseconds;
  const std::int64_t started_at = thread.tallies.started_at;
  if (started_at != 0 && tally_for(thread, status) == &tally) nanoseconds += the_vm.node->nano_time() - started_at;
  return {tally.count, nanoseconds / (std::nano::den / std::milli::den)};
}

}  // namespace

ScopedStatus::ScopedStatus(JavaThread& thread, ThreadStatus status, Object* monitor) : thread_(thread) {
  if (WaitTallies::Tally* tally = tally_for(thread, status)) {
    increment(tally->count);
    if (are_waits_timed) thread.tallies.started_at = the_vm.node->nano_time();
  }
  set_status(thread, status, monitor);
}

ScopedStatus::~ScopedStatus() {
  if (WaitTallies& tallies = thread_.tallies; tallies.started_at != 0) {
    const std::int64_t started_at = tallies.started_at.exchange(0);
    tally_for(thread_, thread_.status)->nanoseconds += the_vm.node->nano_time() - started_at;
  }
  set_status(thread_, ThreadStatus::runnable, nullptr);
}

Sighting sight_local_thread(ThreadId id, Object*& awaited) {
  Sighting sighting;
  threads::ThreadNumber number{};
  awaited = nullptr;
  with_thread(id, [&](JavaThread& target) {
    number = target.number();
    do {
      sighting.serial = target.tallies.serial;
      sighting.status = target.status;
      awaited = target.awaited_monitor;
    } while (sighting.serial != target.tallies.serial);
    sighting.blocked = waits_in(target.tallies.blocked, target, sighting.status);
    sighting.waited = waits_in(target.tallies.waited, target, sighting.status);
  });
  // One that has been notified sleeps on, until it can have the monitor back.
  const bool is_in_wait = sighting.status == ThreadStatus::waiting || sighting.status == ThreadStatus::waiting_timed;
  if (is_in_wait && the_vm.monitors->is_queued(number, awaited)) sighting.status = ThreadStatus::blocked;
  return sighting;
}

void time_waits(bool is_wanted) {
  if (is_wanted) {
    for_each_thread(
        [](JavaThread& thread) { thread.tallies.blocked.nanoseconds = thread.tallies.waited.nanoseconds = 0; });
  }
  are_waits_timed = is_wanted;
}

}  // namespace cojvm::vm
