#pragma once

#include <memory>

#include "vm/runtime/loop_library.hpp"
#include "vm/runtime/regions.hpp"

namespace cojvm::gpu {

/// Runs @Parallel loops on the cluster. Call once `the_vm` has its heap, and before the first allocation.
std::unique_ptr<vm::RegionRunner> make_region_runner(vm::LoopLibrary& library);

/// Once the node has started. Under --parallel=cuda, its GPUs then start beside the program.
void prepare_devices();

}  // namespace cojvm::gpu
