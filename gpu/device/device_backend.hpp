#pragma once

#include "gpu/node_kernel.hpp"

namespace cojvm::gpu {

/// Opens this node's device, once. Gives the reason if it has none, and else nothing.
std::string start_device(vm::JavaThread& thread);

/// If the outcome's back end is sequential, nothing has run, and its fallback says why.
Outcome run_on_device(vm::JavaThread& thread, NodeKernel& kernel, const Job& job);

/// For every collection.
void forget_dead_arrays(const heap::LivenessTest& is_live);

}  // namespace cojvm::gpu
