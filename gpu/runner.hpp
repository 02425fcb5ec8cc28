#pragma once

#include <memory>

#include "vm/runtime/regions.hpp"

namespace cojvm::gpu {

/// Runs @Parallel loops on the cluster. Call once `the_vm` has its heap, and before the first allocation.
std::unique_ptr<vm::RegionRunner> make_region_runner();

}  // namespace cojvm::gpu
