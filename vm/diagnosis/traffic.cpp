#include "vm/diagnosis/traffic.hpp"

#include <bit>
#include <thread>

#include "vm/diagnosis/code_map.hpp"
#include "vm/runtime/cluster/calls.hpp"

namespace cojvm::vm {
namespace {

using base::Activity;

constexpr std::chrono::milliseconds kAskingPeriod{100};

struct Cost {
  std::uint64_t episodes = 0;
  std::uint64_t nanoseconds = 0;

  void operator+=(const Cost& more) {
    episodes += more.episodes;
    nanoseconds += more.nanoseconds;
  }
};

using LocationBits = std::uint64_t;
using ByAddress = std::map<std::tuple<std::uintptr_t, Activity, LocationBits>, Cost>;

// The fault handler takes this lock, so its holder never touches the heap.
std::mutex mutex;
std::condition_variable has_unresolved;
ByAddress unresolved;
std::map<std::tuple<Activity, ClassId, bool, LocationBits>, Cost> totals;
std::map<std::pair<LocationBits, LocationBits>, Cost> calls;

std::mutex resolver_mutex;  // Held while episodes are in neither table.
constinit thread_local bool is_reading_header = false;

Subject subject_at(std::uintptr_t address) {
  COJVM_CHECK(the_vm.node->own_slice().contains(address), "a node asked about {:#x}, which is not here", address);
  Object* object = the_vm.heap->object_at(address);
  if (object == nullptr) return {};
  const Class* klass = raw(object->class_id) < kMaxClassIds ? class_table[raw(object->class_id)].load() : nullptr;
  if (klass == nullptr || klass->head != Head::mirror) return {object->class_id};
  return {head_of_mirror(object).mirrored, true};
}

std::vector<Subject> subjects_at(JavaThread& /*thread*/, const std::vector<std::uintptr_t>& addresses) {
  std::vector<Subject> subjects(addresses.size());
  is_reading_header = true;
  std::ranges::transform(addresses, subjects.begin(), subject_at);
  is_reading_header = false;
  return subjects;
}

/// Without a release or an acquire, which would add to the traffic that is being measured.
std::vector<Subject> ask_owner(JavaThread& thread, NodeId owner, const std::vector<std::uintptr_t>& addresses) {
  if (owner == the_vm.node->self()) return subjects_at(thread, addresses);
  return wire::Stub<&subjects_at>::call(thread, Address{owner, Synchronizes::never}, addresses);
}

std::uint64_t nanoseconds_of(const base::Episode& episode) {
  return std::chrono::nanoseconds(episode.end - episode.start).count();
}

void note_call(const base::Episode& episode) {
  const Frame* top = JavaThread::current()->top_frame;
  const bool is_native = top != nullptr && top->method != nullptr && top->pc == nullptr;
  const auto native = std::bit_cast<LocationBits>(is_native ? PackedLocation::of(*top->method) : PackedLocation{});
  const auto location = std::bit_cast<LocationBits>(current_source_location());
  const std::lock_guard lock(mutex);
  calls[{native, location}] += {1, nanoseconds_of(episode)};
}

void resolve(JavaThread& thread) {
  std::unique_lock turn(resolver_mutex, std::defer_lock);
  thread.blocked([&] { turn.lock(); });
  std::unique_lock lock(mutex);
  const ByAddress batch = std::exchange(unresolved, {});
  lock.unlock();

  for (auto entry = batch.begin(); entry != batch.end();) {
    const NodeId owner = the_vm.node->owner_of(std::get<0>(entry->first));
    std::vector<std::uintptr_t> addresses;
    for (auto next = entry; next != batch.end() && the_vm.node->owner_of(std::get<0>(next->first)) == owner; ++next) {
      addresses.push_back(std::get<0>(next->first));
    }
    const std::vector<Subject> subjects = ask_owner(thread, owner, addresses);
    COJVM_CHECK(subjects.size() == addresses.size(), "node {} gave {} answers", raw(owner), subjects.size());
    const std::lock_guard relock(mutex);
    for (const Subject& subject : subjects) {
      const auto& [address, activity, location] = entry->first;
      totals[{activity, subject.klass, subject.is_mirror, location}] += entry++->second;
    }
  }
}

}  // namespace

void start_traffic_profile() {
  start_vm_thread("cojvm-traffic", [](JavaThread& thread) {
    for (;;) {
      thread.blocked([] {
        std::unique_lock lock(mutex);
        has_unresolved.wait(lock, [] { return !unresolved.empty(); });
        lock.unlock();
        std::this_thread::sleep_for(kAskingPeriod);
      });
      resolve(thread);
    }
  });
}

void note_traffic(const base::Episode& episode) {
  if (episode.activity == Activity::remote_call) return note_call(episode);
  if (episode.activity != Activity::page && episode.activity != Activity::lock) return;
  if (is_reading_header || !the_vm.node->heap_range().contains(episode.address)) return;
  const auto location = std::bit_cast<LocationBits>(current_source_location());
  const std::lock_guard lock(mutex);
  if (unresolved.empty()) has_unresolved.notify_one();
  unresolved[{episode.address, episode.activity, location}] += {1, nanoseconds_of(episode)};
}

std::vector<Blame> local_traffic(JavaThread& thread) {
  resolve(thread);
  const std::lock_guard lock(mutex);
  std::vector<Blame> all;
  all.reserve(totals.size());
  for (const auto& [key, cost] : totals) {
    const auto& [activity, klass, is_mirror, location] = key;
    all.push_back(
        {{klass, is_mirror}, std::bit_cast<PackedLocation>(location), cost.episodes, cost.nanoseconds, activity});
  }
  return all;
}

std::vector<CallBlame> local_calls(JavaThread& /*thread*/) {
  const std::lock_guard lock(mutex);
  std::vector<CallBlame> all;
  all.reserve(calls.size());
  for (const auto& [key, cost] : calls) {
    all.push_back({std::bit_cast<PackedLocation>(key.first), std::bit_cast<PackedLocation>(key.second), cost.episodes,
                   cost.nanoseconds});
  }
  return all;
}

}  // namespace cojvm::vm
