#pragma once

#include "vm/runtime/source_kernels.hpp"

namespace cojvm::gpu {

/// Runs a user's CUDA C++ through the same transfers as a loop's kernel.
vm::SourceKernels& source_kernels();

}  // namespace cojvm::gpu
