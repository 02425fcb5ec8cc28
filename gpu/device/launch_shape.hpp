#pragma once

// How a job's iterations are laid out on a device.

#include "gpu/device/device.hpp"

namespace cojvm::gpu {

/// The tiles that would suit the job's extents, should its kernel have a loop for them.
TileWish tile_wish(const KernelCode& code, const Job& job);

/// For `count` iterations of the outermost loop.
Grid grid_for(const KernelCode& code, const Job& job, TileSize tile, std::uint64_t count);

/// The most of those in one launch. With reductions it is whole bands.
std::uint64_t most_per_launch(const KernelCode& code, const Job& job);

/// At most one, if the kernel is sure to be so short that waiting for it would add much to its time.
std::optional<double> weight_if_short(const Job& job);

}  // namespace cojvm::gpu
