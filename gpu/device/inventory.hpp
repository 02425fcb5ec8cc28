#pragma once

#include <string>

namespace cojvm::gpu {

/// This host's GPUs, their memory, and whether each runs a kernel; or why none can be used.
std::string describe_gpus();

/// For a node that could not open its device: tells the user why, unless there simply is no GPU.
void report_unusable_gpu(const std::string& reason);

/// Throws NoDevice unless this build has the CUDA back end, and the driver has all that it needs. In cuda_device.cpp.
void require_cuda_back_end();

}  // namespace cojvm::gpu
