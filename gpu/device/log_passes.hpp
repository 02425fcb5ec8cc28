#pragma once

#include <string>

#include "gpu/device/device.hpp"

namespace cojvm::gpu {

/// One launch of a kernel of log_kernels.cu.
struct LogLaunch {
  std::string kernel;
  Grid grid;
  std::vector<std::uint64_t> parameters;
};

/// Those that sort the log and add it up, in order.
std::vector<LogLaunch> launches_for(const WrittenLog& log);

}  // namespace cojvm::gpu
