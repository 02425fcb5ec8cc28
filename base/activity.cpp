#include "base/activity.hpp"

#include <utility>

#include "base/counters.hpp"
#include "base/ids.hpp"

namespace cojvm::base {
namespace {

// Both in the order of Activity.
constexpr const char* kNames[] = {"page",    "lock",        "barrier",  "idle",      "collection",
                                  "handler", "remote_call", "gpu_copy", "gpu_kernel"};
Counter times[] = {
    Counter("page_nanoseconds"),        Counter("lock_nanoseconds"),       Counter("barrier_nanoseconds"),
    Counter("idle_nanoseconds"),        Counter("collection_nanoseconds"), Counter("handler_nanoseconds"),
    Counter("remote_call_nanoseconds"), Counter("gpu_copy_nanoseconds"),   Counter("gpu_kernel_nanoseconds")};

constinit std::atomic<void (*)(const Episode&)> episode_listener = nullptr;
// The fault handler uses it.
[[gnu::tls_model("initial-exec")]] constinit thread_local Overheads* own_overheads = nullptr;
[[gnu::tls_model("initial-exec")]] constinit thread_local bool is_overseer = false;

// Pages do not count. A thread that waits only for them is streaming data, which it would have to fetch again after a
// move.
bool is_delay(Activity activity) { return activity == Activity::lock || activity == Activity::remote_call; }

}  // namespace

const char* name_of(Activity activity) { return kNames[raw(activity)]; }

void record(const Episode& episode) {
  times[raw(episode.activity)].add(std::chrono::nanoseconds(episode.end - episode.start).count());
  if (auto* const listener = episode_listener.load()) listener(episode);
}

std::int64_t nanoseconds_in(Activity activity) { return static_cast<std::int64_t>(times[raw(activity)].value()); }

void set_episode_listener(void (*listener)(const Episode&)) { episode_listener = listener; }

void count_overheads_in(Overheads* overheads) { own_overheads = overheads; }

void only_oversees() { is_overseer = true; }

std::int64_t read_clock(clockid_t clock) {
  timespec time{};
  return clock_gettime(clock, &time) == 0 ? time.tv_sec * std::nano::den + time.tv_nsec : -1;
}

ScopedActivity::ScopedActivity(Activity activity, std::uintptr_t address)
    : activity_(activity == Activity::barrier && is_overseer ? Activity::idle : activity),
      address_(address),
      overheads_(std::exchange(own_overheads, nullptr)),
      processor_at_start_(overheads_ != nullptr ? read_clock(CLOCK_THREAD_CPUTIME_ID) : 0),
      start_(Episode::Clock::now()) {}

ScopedActivity::~ScopedActivity() {
  const Episode::Clock::time_point end = Episode::Clock::now();
  record({activity_, start_, end, address_});
  if (overheads_ == nullptr) return;
  if (is_delay(activity_)) overheads_->delay += std::chrono::nanoseconds(end - start_).count();
  overheads_->processor += read_clock(CLOCK_THREAD_CPUTIME_ID) - processor_at_start_;
  own_overheads = overheads_;
}

}  // namespace cojvm::base
