#include "gpu/splitter.hpp"

#include <mutex>

#include "gpu/shares.hpp"
#include "gpu/workers.hpp"
#include "vm/runtime/vm.hpp"

namespace cojvm::gpu {
namespace {

// Until a region has been measured, it is taken to be fast, which speaks against a split.
constexpr double kGoodCoreTimePerOperation = 0.1;
constexpr double kGoodDeviceTimePerOperation = 0.0001;
/// The other nodes have to compile the kernel, and to meet its classes.
constexpr double kTimeToBringCoresIn = 40e6;

/// For the trials and all Splitters. Never held across a safepoint.
std::mutex mutex;

SplitTrial& trial_of(const Job& job) {
  static SplitTrial on_cores(kTimeToBringCoresIn);
  static SplitTrial on_devices(CostModel::kTimeToStartDevice);
  return job.wants_device ? on_devices : on_cores;
}

double parts_of(const Job& job) { return job.wants_device ? count_cluster_devices() : vm::the_vm.node->node_count(); }

double good_time_per_operation(const Job& job) {
  return job.wants_device ? kGoodDeviceTimePerOperation : kGoodCoreTimePerOperation / node_cores();
}

}  // namespace

std::size_t bytes_to_move(const Job& job) {
  constexpr std::size_t kBytesPerIteration = 16;
  std::size_t bytes = job.starts.size() * job.extents[0] * job.inner_iterations() * kBytesPerIteration;
  for (const Window& window : job.windows) {
    bytes += window.run_for(0, job.extents[0]).size() * (window.kind.is_written && window.kind.is_read ? 2 : 1);
  }
  return bytes;
}

bool Splitter::should_split(vm::JavaThread& thread, const Job& job) {
  const double parts = parts_of(job);
  if (parts <= 1) return false;
  const bool uses_spread_data = uses_spread_arrays(job);
  std::unique_lock lock(mutex);
  Way& way = way_of(job);
  const double whole_time = job.total_operations() * way.whole.per_operation().value_or(good_time_per_operation(job));
  const bool is_admitted = trial_of(job).admits(
      way.candidate, {SplitTrial::gain_of(whole_time, parts), bytes_to_move(job), uses_spread_data});
  const bool needs_devices_soon = job.wants_device && way.candidate.is_near();
  lock.unlock();
  if (needs_devices_soon) begin_starting_cluster_devices(thread);
  return is_admitted;
}

double Splitter::record(const Job& job, double time) {
  if (parts_of(job) <= 1) return time;
  const std::lock_guard lock(mutex);
  SplitTrial& trial = trial_of(job);
  Pace& whole = way_of(job).whole;
  const std::optional<double> measured = whole.per_operation();
  if (!job.is_split && !(trial.is_gathering() && measured)) {
    whole.record(job.total_operations(), time);
    return time;
  }
  // A region that has never been whole either had far more work than data, or only followed.
  if (!measured) return time;
  const double whole_time = job.total_operations() * *measured;
  if (job.is_split && trial.record(time, whole_time, parts_of(job))) forget_spread_arrays();
  return std::min(time, whole_time);
}

}  // namespace cojvm::gpu
