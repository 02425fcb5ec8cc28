#include "base/activity.hpp"

#include "base/counters.hpp"
#include "base/ids.hpp"

namespace cojvm::base {
namespace {

// Both in the order of Activity.
constexpr const char* kNames[] = {"page", "lock", "barrier", "collection", "handler", "gpu_copy", "gpu_kernel"};
Counter times[] = {Counter("page_nanoseconds"),       Counter("lock_nanoseconds"),    Counter("barrier_nanoseconds"),
                   Counter("collection_nanoseconds"), Counter("handler_nanoseconds"), Counter("gpu_copy_nanoseconds"),
                   Counter("gpu_kernel_nanoseconds")};

constinit std::atomic<void (*)(const Episode&)> episode_listener = nullptr;

}  // namespace

const char* name_of(Activity activity) { return kNames[raw(activity)]; }

void record(const Episode& episode) {
  times[raw(episode.activity)].add(std::chrono::nanoseconds(episode.end - episode.start).count());
  if (auto* const listener = episode_listener.load()) listener(episode);
}

void set_episode_listener(void (*listener)(const Episode&)) { episode_listener = listener; }

}  // namespace cojvm::base
