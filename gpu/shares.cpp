#include "gpu/shares.hpp"

#include "gpu/device/device_backend.hpp"
#include "gpu/device/node_device.hpp"
#include "gpu/host_backend.hpp"
#include "gpu/workers.hpp"
#include "vm/runtime/cluster/calls.hpp"

namespace cojvm::gpu {
namespace {

std::atomic<const DeviceSurvey*> survey{nullptr};

/// `code` is empty unless the node has said that it lacks it.
Outcome run_share(vm::JavaThread& thread, const base::Bytes& code, const base::Bytes& encoded_job) {
  const Job job = Job::decode(encoded_job);
  NodeKernel* kernel = node_kernel(thread, job.kernel, code);
  if (kernel == nullptr) return {};

  Outcome tried;
  if (job.wants_device) tried = run_on_device(thread, *kernel, job);
  if (tried.backend != Backend::sequential) return tried;
  Outcome outcome = run_on_cores(thread, *kernel, job);
  outcome.fallback = tried.fallback;
  return outcome;
}

Outcome run_on_node(vm::JavaThread& thread, NodeId node, const KernelCode& code, const Job& job) {
  const base::Bytes encoded = job.encode();
  const Outcome outcome = vm::on_node<run_share>(thread, node, base::Bytes{}, encoded);
  return outcome.backend != Backend::sequential ? outcome
                                                : vm::on_node<run_share>(thread, node, code.encode(), encoded);
}

}  // namespace

Outcome run_job(vm::JavaThread& thread, const KernelCode& code, const Job& job, unsigned nodes) {
  const NodeId self = vm::the_vm.node->self();
  if (nodes == 1) return run_on_node(thread, self, code, job);

  std::vector<Outcome> outcomes(nodes);
  run_tasks(thread, nodes, nodes, [&](vm::JavaThread& worker, std::size_t index) {
    // The caller comes first, and had best not take this node's share while the others wait for a thread.
    const std::size_t node = (raw(self) + 1 + index) % nodes;
    Job share = job;
    share.first = part_start(job.extents[0], nodes, node);
    share.extents[0] = part_start(job.extents[0], nodes, node + 1) - share.first;
    outcomes[node] = run_on_node(worker, NodeId(node), code, share);
  });
  Outcome total(code.reductions);
  for (const Outcome& outcome : outcomes) total.append(outcome, code.reductions);
  return total;
}

const DeviceSurvey& survey_devices(vm::JavaThread& thread) {
  if (const DeviceSurvey* known = survey) return *known;
  const unsigned nodes = vm::the_vm.node->node_count();
  std::vector<std::string> problems(nodes);
  run_tasks(thread, nodes, nodes, [&](vm::JavaThread& worker, std::size_t node) {
    problems[node] = vm::on_node<start_device>(worker, NodeId(node));
  });
  const auto usable = std::ranges::find_if(problems, &std::string::empty);
  static const DeviceSurvey kFirstFinding =
      usable != problems.end() ? DeviceSurvey{NodeId(usable - problems.begin())} : DeviceSurvey{.problem = problems[0]};
  return *(survey = &kFirstFinding);
}

bool are_devices_surveyed() { return survey != nullptr; }

}  // namespace cojvm::gpu
