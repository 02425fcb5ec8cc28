#pragma once

// Splits a job over the nodes, and runs this node's share on its device or its cores.

#include "gpu/job.hpp"
#include "vm/runtime/java_thread.hpp"

namespace cojvm::gpu {

/// Runs the job on the first `nodes` nodes, or here if that is one. The same iterations go to the same node each time.
Outcome run_job(vm::JavaThread& thread, const KernelCode& code, const Job& job, unsigned nodes);

struct DeviceSurvey {
  std::optional<NodeId> node;  ///< The first with a usable device.
  std::string problem;         ///< Why there is none.
};

/// The first call starts CUDA on every node, which is slow.
const DeviceSurvey& survey_devices(vm::JavaThread& thread);
bool are_devices_surveyed();

}  // namespace cojvm::gpu
