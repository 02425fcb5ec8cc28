#pragma once

#include <atomic>
#include <chrono>
#include <cstdint>
#include <ctime>

namespace cojvm::base {

/// What a thread does other than compute.
enum class Activity : std::uint8_t {
  page,         ///< In a fault on the heap.
  lock,         ///< Waiting for a monitor, or for the token of a volatile access.
  barrier,      ///< In Object.wait or LockSupport.park, of which barriers and joins are made.
  idle,         ///< The same, in a thread that `only_oversees`.
  collection,   ///< The collector, while the node's threads are stopped.
  handler,      ///< The protocol thread, working on messages.
  remote_call,  ///< Waiting for another node to run a native method, or a service of the VM.
  gpu_copy,
  gpu_kernel,
};
const char* name_of(Activity activity);

struct Episode {
  using Clock = std::chrono::steady_clock;
  Activity activity;
  Clock::time_point start;
  Clock::time_point end;
  std::uintptr_t address;  ///< In the heap, of what it concerned; or zero.
};

/// Adds the episode to the counter `<activity>_nanoseconds`, and shows it to the listener.
void record(const Episode& episode);

/// By all threads so far.
std::int64_t nanoseconds_in(Activity activity);

/// The listener runs on the episode's own thread, outside the protocol's lock. That may be in the fault handler, or on
/// a thread that must not touch the heap.
void set_episode_listener(void (*listener)(const Episode&));

/// What a thread's ScopedActivities have cost it, in nanoseconds. The thread counts, and any other may look.
struct Overheads {
  /// Waiting for locks and calls.
  std::atomic<std::int64_t> delay{0};
  /// The processor time of all of them.
  std::atomic<std::int64_t> processor{0};
};

/// From now on the calling thread counts into `overheads`; null ends that. It takes two system calls an activity.
void count_overheads_in(Overheads* overheads);
/// The calling thread mostly waits for others by its nature, so that says nothing of how their work is shared.
void only_oversees();
/// In nanoseconds; -1 if there is no such clock.
std::int64_t read_clock(clockid_t clock);

/// Records its own lifetime.
class ScopedActivity {
 public:
  explicit ScopedActivity(Activity activity, std::uintptr_t address = 0);
  ~ScopedActivity();
  ScopedActivity(const ScopedActivity&) = delete;
  ScopedActivity& operator=(const ScopedActivity&) = delete;

 private:
  Activity activity_;
  std::uintptr_t address_;
  /// Taken from the thread meanwhile, so that only the outermost activity counts.
  Overheads* overheads_;
  std::int64_t processor_at_start_;
  Episode::Clock::time_point start_;
};

}  // namespace cojvm::base
