#include "gpu/chooser.hpp"

#include "gpu/device/node_device.hpp"
#include "gpu/shares.hpp"
#include "gpu/workers.hpp"
#include "vm/runtime/vm.hpp"

namespace cojvm::gpu {
namespace {

using base::ParallelMode;
using vm::the_vm;

/// A smaller stream would not pay for its kernel before long.
constexpr double kLeastOperationsOfStream = 3e7;
/// For each iteration, the host works out a ticket.
constexpr double kLeastOperationsPerTicket = 100;
constexpr double kMostTimeOfQueuedLoop = 30e3;  // In nanoseconds.

/// Only a kernel's time tells, and a loop that runs in order for hours would cost more than any compilation.
bool may_hide_work(const Launch& launch) { return !launch.is_work_known() && launch.iterations() > 1; }

bool sums_reals_in_bins(const KernelCode& code) { return std::ranges::any_of(code.bins, &Bins::is_real); }

/// Leaves a small part that keeps this node's cores busy, if there is one.
void cut_to_probe(const KernelCode& code, bool may_use_gpu, Job& job) {
  constexpr std::uint64_t kParts = 16;
  const std::uint64_t granule = !code.has_ordered_reduction() ? 1
                                : may_use_gpu                 ? job.strands.band()
                                                              : job.strands.granule();
  const std::uint64_t count =
      divide_up(std::max<std::uint64_t>(job.extents[0] / kParts, node_cores()), granule) * granule;
  if (2 * count <= job.extents[0]) job.extents[0] = count;
}

/// Gives the reason if a region that would gain so much has to do without a device for now.
std::string_view obtain_device(vm::JavaThread& thread, double gain, Choice& choice) {
  if (!node_devices().empty()) return {};
  const CostModel::DeviceStart start =
      are_devices_surveyed() ? CostModel::DeviceStart::now : CostModel::forgo_device(gain);
  if (start == CostModel::DeviceStart::now)
    return has_own_device(thread) ? std::string_view() : survey_devices(thread).problem;
  choice.awaits_device = true;
  if (start == CostModel::DeviceStart::later) return "it is too little work to start a GPU for";
  begin_starting_devices();
  return "it ended before the GPU had started";
}

}  // namespace

// A tiny loop may still follow its data to a device, if that cannot change a bit of its results.
bool Chooser::is_too_small(const Launch& launch, const KernelCode& code) {
  const bool is_automatic = the_vm.options->parallel == ParallelMode::automatic;
  if (kind_ == Nest::Kind::stream)
    return launch.operations() < (is_automatic ? kLeastOperationsOfStream : CostModel::kLeastOperations);
  if (!is_automatic || kind_ == Nest::Kind::blocks) return false;
  if (launch.kernel().tickets &&
      launch.operations() < kLeastOperationsPerTicket * static_cast<double>(launch.iterations()))
    return true;
  if (launch.operations() >= CostModel::kLeastOperations || may_hide_work(launch)) return false;
  if (node_devices().empty() || code.traits.rounds_freely || code.has_ordered_reduction() || sums_reals_in_bins(code))
    return true;
  const std::lock_guard lock(mutex_);
  return !cost_model_.may_follow_data();
}

Choice Chooser::choose(vm::JavaThread& thread, const Launch& launch, const KernelCode& code, std::uint64_t first) {
  const ParallelMode mode = the_vm.options->parallel;
  Choice choice{launch.job()};
  Job& job = choice.job;
  job.first = first;
  job.extents[0] -= first;
  const bool may_use_gpu =
      mode == ParallelMode::cuda || (mode == ParallelMode::automatic && may_cluster_have_gpu(thread));
  // The cores then round as a GPU does, so that it makes no difference which of them runs the kernel.
  if (may_use_gpu && code.traits.rounds_freely) job.math = MathSource::gpu;

  if (mode == ParallelMode::host) {
    choice.reason = "--parallel=host";
  } else if (mode == ParallelMode::cuda) {
    const DeviceSurvey& devices = survey_devices(thread);
    if (!devices.node) base::fatal("--parallel=cuda needs a GPU, but {}", devices.problem);
    launch.describe_memory(job);
    job.wants_device = true;
  } else {
    choice.reason = may_use_gpu ? plan_for_device(thread, launch, code, choice) : "there is no GPU";
    job.wants_device = choice.reason.empty();
    choice.is_in_order = first == 0 && !job.wants_device && should_run_in_order(launch, code, job);
  }
  job.is_split = !choice.is_in_order && !code.traits.is_indivisible && should_split(thread, launch, choice);

  const bool has_better_ways = mode == ParallelMode::automatic && (may_use_gpu || the_vm.is_distributed);
  if (has_better_ways && !choice.is_in_order && !job.wants_device && !job.is_split && !has_probed_.exchange(true))
    cut_to_probe(code, may_use_gpu, job);
  return choice;
}

bool Chooser::should_run_in_order(const Launch& launch, const KernelCode& code, const Job& job) {
  // In order, such a loop would give other bits. Only its size may decide that, and not what has happened before.
  if (job.math == MathSource::gpu || code.has_ordered_reduction() || sums_reals_in_bins(code) ||
      kind_ != Nest::Kind::marked || launch.kernel().tickets || may_hide_work(launch))
    return false;
  const std::lock_guard lock(mutex_);
  if (cost_model_.is_worth_a_kernel(job.total_operations())) return false;
  cost_model_.record_in_order(job.total_operations());
  return true;
}

bool Chooser::should_split(vm::JavaThread& thread, const Launch& launch, Choice& choice) {
  Job& job = choice.job;
  if (the_vm.options->parallel != ParallelMode::automatic || is_split_size_set()) return is_worth_splitting(job);
  if (!job.wants_device) {
    // Data that went to the other nodes now would have to come back for the device.
    if (!the_vm.is_distributed || choice.awaits_device) return false;
    if (job.windows.empty()) launch.describe_memory(job);
  }
  return splitter_.should_split(thread, job);
}

std::string_view Chooser::plan_for_device(vm::JavaThread& thread, const Launch& launch, const KernelCode& code,
                                          Choice& choice) {
  if (are_devices_surveyed() && !survey_devices(thread).node) return survey_devices(thread).problem;
  Job& job = choice.job;
  const CostModel::Work work{job.total_operations(),
                             static_cast<double>(code.is_block_kernel() ? volume_of(job.blocks) * volume_of(code.block)
                                                                        : job.extents[0] * job.inner_iterations()),
                             job.is_work_known};
  std::unique_lock lock(mutex_);
  const bool may_gain = cost_model_.gain_of_device(work, 0) > 0;
  const bool may_follow = cost_model_.may_follow_data();
  lock.unlock();
  if (!may_gain && !may_follow) return "the cores are faster";

  launch.describe_memory(job);
  lock.lock();
  const double gain = may_gain ? cost_model_.gain_of_device(work, bytes_to_move(job)) : 0;
  // If it is entered again and again, its data will stay on the device.
  choice.awaits_device = may_gain && cost_model_.is_new();
  lock.unlock();
  if (gain > 0) return obtain_device(thread, gain, choice);
  if (may_follow && is_data_on_devices(thread, code, job)) {
    lock.lock();
    choice.follows_data = cost_model_.is_worth_following_data();
    if (choice.follows_data) return {};
  } else if (may_follow) {
    lock.lock();
    cost_model_.note_data_on_host();
  }
  return may_gain ? "copying would cost more than a GPU gains" : "the cores are faster";
}

void Chooser::record(const Choice& choice, const Outcome& outcome, unsigned nodes, double time) {
  if (the_vm.options->parallel != ParallelMode::automatic) return;
  const Job& job = choice.job;
  const Measurements& measured = outcome.measured;
  time = std::max(time - static_cast<double>(measured.compile_ns) / nodes, 1.0);
  // Such a loop may have waited for all those before it in the queue.
  if (measured.queued != 0 && !job.is_split && measured.bytes_to_device + measured.bytes_from_device == 0)
    time = std::min(time, kMostTimeOfQueuedLoop);
  time = splitter_.record(job, time);

  const std::lock_guard lock(mutex_);
  if (!job.wants_device) return cost_model_.record_on_cores(job.total_operations(), time);
  if (choice.follows_data) return cost_model_.record_on_device(job.total_operations(), time, bytes_to_move(job));
  // What the host takes back later is a cost of the device too.
  const auto returns = static_cast<double>(take_time_of_returns());
  cost_model_.record_on_device(job.total_operations(), job.is_split ? time : time + returns, std::nullopt);
}

}  // namespace cojvm::gpu
