#pragma once

#include "gpu/device/node_device.hpp"
#include "gpu/node_kernel.hpp"

namespace cojvm::gpu {

/// If the outcome's back end is sequential, nothing was written, and its fallback says why.
Outcome run_on_device(vm::JavaThread& thread, NodeDevice& node, NodeKernel& kernel, const Job& job);

}  // namespace cojvm::gpu
