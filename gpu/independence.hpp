#pragma once

#include "gpu/launch.hpp"

namespace cojvm::gpu {

/// Whether it is certain that no iteration writes what another uses. The launch has been measured. A safepoint.
bool proves_independence(const Launch& launch);

}  // namespace cojvm::gpu
