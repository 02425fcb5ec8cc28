#include "gpu/device/launch_shape.hpp"

#include <bit>

namespace cojvm::gpu {
namespace {

/// With fewer, most of a tile would be empty.
constexpr std::uint64_t kLeastPassesForTiles = 12;
constexpr std::uint64_t kLeastLine = 16;
constexpr std::uint64_t kLeastSquareSide = 32;
constexpr std::uint64_t kIterationsThatFillDevice = 1 << 15;
/// Each thread of a square has 16 iterations.
constexpr std::uint64_t kLeastIterationsForSquares = 1 << 17;
/// A pass with more operations is bound by them, so more of a block's threads must compute.
constexpr double kLightPass = 24;

// Each is some tens of microseconds.
constexpr double kShortOperations = 1e8;
constexpr double kShortIteration = 1e5;

Grid plain_grid(const KernelCode& code, const Extents& extents) {
  constexpr std::array<unsigned, 3> kMaxBlocks{1 << 22, 65'535, 65'535};
  constexpr std::array<unsigned, 3> kMaxThreads{32, kThreadsPerBlock, 64};
  Grid grid;
  const auto along = [&](unsigned axis) { return extents[code.dimensions - 1 - axis]; };
  unsigned spare = kThreadsPerBlock;
  for (unsigned axis = 0; axis < code.dimensions; ++axis) {
    grid.threads[axis] = std::min<std::uint64_t>({spare, std::bit_ceil(along(axis)), kMaxThreads[axis]});
    spare /= grid.threads[axis];
  }
  grid.threads[0] *= spare;
  for (unsigned axis = 0; axis < code.dimensions; ++axis) {
    grid.blocks[axis] = std::min<std::uint64_t>(divide_up(along(axis), grid.threads[axis]), kMaxBlocks[axis]);
  }
  return grid;
}

/// A device starts blocks more slowly than its memory could feed light ones. A thread that goes on along its row also
/// loads the row's address only once.
unsigned iterations_per_thread(const Job& job, const Grid& grid) {
  constexpr double kLightIteration = 32;
  constexpr std::size_t kEnoughBlocks = 8192, kMostIterations = 4;
  if (job.operations > kLightIteration * static_cast<double>(job.inner_iterations())) return 1;
  return std::clamp<std::size_t>(grid.block_count() / kEnoughBlocks, 1, kMostIterations);
}

Grid line_of_blocks(std::uint64_t blocks) { return {{static_cast<unsigned>(blocks), 1, 1}, {kThreadsPerBlock, 1, 1}}; }

}  // namespace

// A line stages a fixed number of elements, so the shorter it is, the more passes at a time. Short lines also give few
// iterations many blocks, and so many loads in flight.
TileWish tile_wish(const KernelCode& code, const Job& job) {
  const std::uint64_t width = job.extents[code.dimensions - 1];
  if (!code.reductions.empty() || job.inner_passes < kLeastPassesForTiles || width < kLeastLine) return {};
  if (!code.bins.empty() || code.traits.is_indivisible) return {};
  const std::uint64_t iterations = job.extents[0] * job.inner_iterations();
  const bool fills_device = iterations > kIterationsThatFillDevice;
  const bool is_light = job.operations <= kLightPass * static_cast<double>(job.inner_iterations() * job.inner_passes);
  unsigned line = job.inner_passes >= 192 ? 16 : job.inner_passes >= 48 ? 64 : 256;
  if (!is_light && fills_device) line = 256;
  while (line > kLeastLine && line / 2 > width) line /= 4;
  const bool may_be_square = code.dimensions > 1 && iterations >= kLeastIterationsForSquares &&
                             std::min(width, job.extents[code.dimensions - 2]) >= kLeastSquareSide;
  return {line, may_be_square, fills_device};
}

Grid grid_for(const KernelCode& code, const Job& job, TileSize tile, std::uint64_t count) {
  if (code.is_block_kernel()) return {job.blocks, code.block};
  if (!code.reductions.empty())
    return line_of_blocks(divide_up(count, job.strands.band()) * job.strands.per_band() / kThreadsPerBlock);
  Extents extents{count, job.extents[1], job.extents[2]};
  if (tile.width == 0) {
    Grid grid = plain_grid(code, extents);
    grid.blocks[0] = divide_up(grid.blocks[0], iterations_per_thread(job, grid));
    // Each block has to hand in its bins.
    constexpr std::size_t kMostBlocksWithBins = 2048;
    while (!code.bins.empty() && grid.block_count() > kMostBlocksWithBins) *std::ranges::max_element(grid.blocks) /= 2;
    return grid;
  }
  extents[code.dimensions - 1] = divide_up(extents[code.dimensions - 1], tile.width);
  if (code.dimensions > 1) extents[code.dimensions - 2] = divide_up(extents[code.dimensions - 2], tile.height);
  return line_of_blocks(extents[0] * extents[1] * extents[2]);
}

std::uint64_t most_per_launch(const KernelCode& code, const Job& job) {
  const std::uint64_t most = kMaxIterations / job.inner_iterations();
  if (code.reductions.empty()) return most;
  const std::uint64_t band = job.strands.band();
  return std::min(most / band, kMaxPartials * kThreadsPerBlock / job.strands.per_band()) * band;
}

std::optional<double> weight_if_short(const Job& job) {
  const double weight = std::max(job.total_operations() / kShortOperations,
                                 job.operations / static_cast<double>(job.inner_iterations()) / kShortIteration);
  return weight <= 1 && job.is_work_known ? std::optional(weight) : std::nullopt;
}

}  // namespace cojvm::gpu
