#pragma once

#include <chrono>
#include <cstdint>

namespace cojvm::base {

/// What a thread does other than compute.
enum class Activity : std::uint8_t {
  page,        ///< In a fault on the heap.
  lock,        ///< Waiting for a monitor, or for the token of a volatile access.
  barrier,     ///< In Object.wait or LockSupport.park, of which barriers and joins are made.
  collection,  ///< The collector, while the node's threads are stopped.
  handler,     ///< The protocol thread, working on messages.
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

/// The listener runs on the episode's own thread, outside the protocol's lock. That may be in the fault handler, or on
/// a thread that must not touch the heap.
void set_episode_listener(void (*listener)(const Episode&));

/// Records its own lifetime.
class ScopedActivity {
 public:
  explicit ScopedActivity(Activity activity, std::uintptr_t address = 0)
      : activity_(activity), address_(address), start_(Episode::Clock::now()) {}
  ~ScopedActivity() { record({activity_, start_, Episode::Clock::now(), address_}); }
  ScopedActivity(const ScopedActivity&) = delete;
  ScopedActivity& operator=(const ScopedActivity&) = delete;

 private:
  Activity activity_;
  std::uintptr_t address_;
  Episode::Clock::time_point start_;
};

}  // namespace cojvm::base
