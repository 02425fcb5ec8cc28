#pragma once

// Splits a job over the nodes, and each node's share over its devices or its cores.

#include "gpu/job.hpp"
#include "vm/runtime/java_thread.hpp"

namespace cojvm::gpu {

/// Whether the job has enough work for more than one node or device, or its data is spread over them already.
bool is_worth_splitting(const Job& job);
/// Whether a property says how much work is enough, under `auto` too.
bool is_split_size_set();

/// Whether it uses arrays that split jobs have left in parts on several nodes or devices, since these were last
/// forgotten.
bool uses_spread_arrays(const Job& job);
void forget_spread_arrays();

/// How many nodes the job runs on.
unsigned nodes_for(const KernelCode& code, const Job& job);

/// A job that is split gives the same iterations to the same device each time. Any other runs here, or on the first
/// node with a device if it wants one and this has none.
Outcome run_job(vm::JavaThread& thread, const KernelCode& code, const Job& job);

/// Whether the job's data seems to be on this node's devices, or spread over those of all.
bool is_data_on_devices(vm::JavaThread& thread, const KernelCode& code, const Job& job);

struct DeviceSurvey {
  std::optional<NodeId> node;  ///< The first with a usable device.
  std::string problem;         ///< Why there is none.
};

/// The first call starts CUDA on every node, which is slow.
const DeviceSurvey& survey_devices(vm::JavaThread& thread);
bool are_devices_surveyed();
/// Lets every node start in the background.
void begin_starting_cluster_devices(vm::JavaThread& thread);
/// How many there are if all nodes are like this one. Nodes that share a device count as one.
double count_cluster_devices();
/// Judged without that, so the answer is the same on every node and at any time.
bool may_cluster_have_gpu(vm::JavaThread& thread);

}  // namespace cojvm::gpu
