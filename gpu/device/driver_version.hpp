#pragma once

// Versions are those of CUDA, written as the driver does: 12020 is 12.2.

#include <optional>

#include "gpu/device/shared_library.hpp"

namespace cojvm::gpu {

/// That of driver 535. No function of the driver may be used that is newer, whatever the build's toolkit offers.
inline constexpr int kOldestCuda = 12020;

/// Throws NoDevice if it is not installed, or is too old.
SharedLibrary load_driver();

/// The newest CUDA whose code the driver runs. Nothing without a driver.
std::optional<int> driver_version();

}  // namespace cojvm::gpu
