#pragma once

#include <string>

namespace cojvm::gpu {

/// This host's GPUs and their memory, or why none can be used.
std::string describe_gpus();

}  // namespace cojvm::gpu
