#include "gpu/shares.hpp"

#include <set>

#include "gpu/device/device_backend.hpp"
#include "gpu/device/footprint.hpp"
#include "gpu/host_backend.hpp"
#include "gpu/test_settings.hpp"
#include "gpu/workers.hpp"
#include "vm/runtime/cluster/calls.hpp"
#include "vm/runtime/working_arrays.hpp"

namespace cojvm::gpu {
namespace {

using vm::the_vm;

// Reaching the other nodes takes about as long as so many operations.
constexpr std::int64_t kLeastSplitOnCores = 100'000;
constexpr std::int64_t kLeastSplitOnGpus = 400'000'000;
/// A smaller array costs less to gather than a split does.
constexpr std::int64_t kLeastSpreadBytes = std::int64_t{256} << 10;
constexpr std::size_t kMostSpreadArrays = 4096;

std::atomic<const DeviceSurvey*> survey{nullptr};

/// The arrays that split jobs from this node have written, in parts. It is only a hint, so it may hold dead ones.
class SpreadArrays {
 public:
  void note(const Job& job) {
    const std::lock_guard lock(mutex_);
    if (arrays_.size() > kMostSpreadArrays) arrays_.clear();
    for (const Window& window : job.windows) {
      if (window.kind.is_written && follows_split(window, job)) arrays_.insert(window.array);
    }
    for (const Start& start : job.starts) {
      if (start.leads_to_stores && follows_split(start.slots, job)) arrays_.insert(start.slots.array);
    }
    is_empty_ = arrays_.empty();
  }

  bool are_used_by(const Job& job) {
    if (is_empty_) return false;
    const std::lock_guard lock(mutex_);
    return std::ranges::any_of(job.windows, [&](const Window& window) {
      return follows_split(window, job) && arrays_.contains(window.array);
    });
  }

  void forget() {
    const std::lock_guard lock(mutex_);
    arrays_.clear();
    is_empty_ = true;
  }

 private:
  /// Whether the outermost loop moves over most of a large array, or of an array of references.
  static bool follows_split(const Window& window, const Job& job) {
    const std::int64_t bytes = window.length * window.kind.width;
    return (window.holds_references || bytes >= kLeastSpreadBytes) && window.slides(job.extents[0]) &&
           std::cmp_greater(2 * window.run_for(0, job.extents[0]).size(), bytes);
  }

  std::mutex mutex_;
  std::set<std::uintptr_t> arrays_;
  std::atomic<bool> is_empty_ = true;
};

SpreadArrays& spread_arrays = *new SpreadArrays;

/// Where there are many bands, all jobs are cut between them, so that loops with and without sums agree on the shares.
std::uint64_t granule_of(const KernelCode& code, const Job& job) {
  return job.wants_device && code.has_ordered_reduction() ? job.strands.band() : job.strands.granule();
}

std::uint64_t parts_for(const KernelCode& code, const Job& job, std::size_t available) {
  return job.is_split ? std::min<std::uint64_t>(available, divide_up(job.extents[0], granule_of(code, job))) : 1;
}

Job part_of(const KernelCode& code, const Job& job, std::size_t parts, std::size_t index) {
  return job.part(granule_of(code, job), parts, index);
}

Outcome total_of(const KernelCode& code, std::span<const Outcome> parts) {
  Outcome total;
  for (const Outcome& outcome : parts) total.append(outcome, code);
  return total;
}

Outcome run_on_device_or_cores(vm::JavaThread& thread, NodeDevice* device, NodeKernel& kernel, const Job& job) {
  Outcome tried =
      device != nullptr ? run_on_device(thread, *device, kernel, job) : Outcome{.fallback = Fallback::no_device};
  if (tried.backend != Backend::sequential) return tried;
  if (tried.fallback == Fallback::too_many_additions && job.extents[0] > granule_of(kernel.code, job)) {
    Outcome total = run_on_device_or_cores(thread, device, kernel, part_of(kernel.code, job, 2, 0));
    if (total.failure_site == 0)
      total.append(run_on_device_or_cores(thread, device, kernel, part_of(kernel.code, job, 2, 1)), kernel.code);
    return total;
  }
  Outcome outcome = run_on_cores(thread, kernel, job);
  outcome.fallback = tried.fallback;
  return outcome;
}

Outcome run_here(vm::JavaThread& thread, NodeKernel& kernel, const Job& job) {
  if (!job.wants_device) return run_on_cores(thread, kernel, job);
  if (!start_devices(thread).empty()) return run_on_device_or_cores(thread, nullptr, kernel, job);
  const std::size_t parts = parts_for(kernel.code, job, node_devices().size());
  if (parts == 1) return run_on_device_or_cores(thread, node_devices().front().get(), kernel, job);
  std::vector<Outcome> outcomes(parts);
  run_tasks(thread, parts, parts, [&](vm::JavaThread& worker, std::size_t device) {
    outcomes[device] =
        run_on_device_or_cores(worker, node_devices()[device].get(), kernel, part_of(kernel.code, job, parts, device));
  });
  return total_of(kernel.code, outcomes);
}

/// `code` is empty unless the node has said that it lacks it, which an empty answer does.
base::Bytes run_share(vm::JavaThread& thread, const base::Bytes& code, const base::Bytes& encoded_job) {
  const Job job = Job::decode(encoded_job);
  NodeKernel* kernel =
      code.empty() ? find_node_kernel(thread, job.kernel) : &add_node_kernel(job.kernel, KernelCode::decode(code));
  return kernel != nullptr ? run_here(thread, *kernel, job).encode() : base::Bytes();
}

Outcome run_on_node(vm::JavaThread& thread, NodeId node, const KernelCode& code, const Job& job) {
  if (node == the_vm.node->self()) {
    NodeKernel* kernel = find_node_kernel(thread, job.kernel);
    return run_here(thread, kernel != nullptr ? *kernel : add_node_kernel(job.kernel, code), job);
  }
  const base::Bytes encoded = job.encode();
  const base::Bytes answer = vm::on_node<run_share>(thread, node, base::Bytes{}, encoded);
  return Outcome::decode(!answer.empty() ? answer : vm::on_node<run_share>(thread, node, code.encode(), encoded));
}

void begin_starting_here(vm::JavaThread& /*thread*/) { begin_starting_devices(); }

unsigned count_if_may_have_gpu(vm::JavaThread& /*thread*/) { return vm::may_have_gpu() ? 1 : 0; }

std::optional<std::int64_t> split_size() {
  static const std::optional<std::int64_t> kSetting = test_setting("split.operations");
  return kSetting;
}

}  // namespace

bool is_split_size_set() { return split_size().has_value(); }

bool uses_spread_arrays(const Job& job) { return spread_arrays.are_used_by(job); }

void forget_spread_arrays() { spread_arrays.forget(); }

bool is_worth_splitting(const Job& job) {
  if (!the_vm.is_distributed && (!job.wants_device || node_devices().size() < 2)) return false;
  const bool is_for_gpus = job.wants_device && !the_vm.options->stress.simulated_gpu;
  const std::int64_t least = split_size().value_or(is_for_gpus ? kLeastSplitOnGpus : kLeastSplitOnCores);
  return job.total_operations() >= static_cast<double>(least) || spread_arrays.are_used_by(job);
}

unsigned nodes_for(const KernelCode& code, const Job& job) { return parts_for(code, job, the_vm.node->node_count()); }

Outcome run_job(vm::JavaThread& thread, const KernelCode& code, const Job& job) {
  const NodeId self = the_vm.node->self();
  if (job.is_split) spread_arrays.note(job);
  const unsigned nodes = nodes_for(code, job);
  if (nodes == 1) {
    const bool lacks_device = job.wants_device && node_devices().empty();
    return run_on_node(thread, lacks_device ? survey_devices(thread).node.value_or(self) : self, code, job);
  }
  std::vector<Outcome> outcomes(nodes);
  run_shares(thread, nodes, raw(self), [&](vm::JavaThread& worker, std::size_t node) {
    outcomes[node] = run_on_node(worker, NodeId(node), code, part_of(code, job, nodes, node));
  });
  return total_of(code, outcomes);
}

bool is_data_on_devices(vm::JavaThread& thread, const KernelCode& code, const Job& job) {
  return spread_arrays.are_used_by(job) || has_data_on_devices(thread, code, job);
}

const DeviceSurvey& survey_devices(vm::JavaThread& thread) {
  if (const DeviceSurvey* known = survey) return *known;
  const unsigned nodes = the_vm.node->node_count();
  std::vector<std::string> problems(nodes);
  run_shares(thread, nodes, raw(the_vm.node->self()), [&](vm::JavaThread& worker, std::size_t node) {
    problems[node] = vm::on_node<start_devices>(worker, NodeId(node));
  });
  const auto usable = std::ranges::find_if(problems, &std::string::empty);
  static const DeviceSurvey kFirstFinding =
      usable != problems.end() ? DeviceSurvey{NodeId(usable - problems.begin())} : DeviceSurvey{.problem = problems[0]};
  return *(survey = &kFirstFinding);
}

bool are_devices_surveyed() { return survey != nullptr; }

void begin_starting_cluster_devices(vm::JavaThread& thread) {
  static std::atomic<bool> has_begun{false};
  if (has_begun.exchange(true)) return;
  for (unsigned node = 0; node < the_vm.node->node_count(); ++node)
    vm::on_node<begin_starting_here>(thread, NodeId(node));
}

double count_cluster_devices() {
  const double nodes = the_vm.node->node_count();
  if (node_devices().empty()) return nodes;
  return nodes * static_cast<double>(node_devices().size()) / node_devices().front()->device->sharers();
}

bool may_cluster_have_gpu(vm::JavaThread& thread) {
  constexpr unsigned kUnknown = ~0U;
  static std::atomic<unsigned> nodes_with_gpus{kUnknown};
  if (nodes_with_gpus == kUnknown) nodes_with_gpus = vm::sum_over_nodes<count_if_may_have_gpu>(thread);
  return nodes_with_gpus != 0;
}

}  // namespace cojvm::gpu
