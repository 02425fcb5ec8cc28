#pragma once

#include "gpu/node_kernel.hpp"

namespace cojvm::gpu {

/// Runs the job on this node's cores, straight on the heap.
Outcome run_on_cores(vm::JavaThread& thread, NodeKernel& kernel, const Job& job);

}  // namespace cojvm::gpu
