#pragma once

// Splits a job over the nodes, and runs this node's share on its device or its cores.

#include "gpu/job.hpp"
#include "vm/runtime/java_thread.hpp"

namespace cojvm::gpu {

/// Runs the job on the first `nodes` nodes, or here if that is one. The same iterations go to the same node each time.
Outcome run_job(vm::JavaThread& thread, const KernelCode& code, const Job& job, unsigned nodes);

/// Why no node has a usable device; nothing if one has. The first call starts CUDA on every node, which is slow.
std::optional<std::string> why_no_device(vm::JavaThread& thread);

}  // namespace cojvm::gpu
