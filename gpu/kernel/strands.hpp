#pragma once

// The one order in which a nest's floating-point sums and products are taken. It follows from the extents alone, so it
// is the same on cores and GPUs, and however the iterations are shared out.
//
// Each iteration belongs to a strand, which takes its iterations in the loops' order. Every dimension has a power of
// two of lanes, and an index lies in the lane that is its remainder. The outermost dimension is also cut into bands. A
// strand is a lane of each dimension in one band:
//
//     strand number = | band | lane of dimension 0 | lane of dimension 1 | lane of dimension 2 |
//
// Strands are then combined in pairs, as the leaves of a binary tree. Neighbouring iterations lie in neighbouring
// strands, which suits both a GPU's threads and a core's vectors.

#include <array>
#include <vector>

#include "gpu/kernel/formula.hpp"
#include "gpu/kernel/reduction.hpp"

namespace cojvm::gpu {

using Extents = std::array<std::uint64_t, kParallelDimensions>;

/// In one call of an entry point, so that an iteration's number fits 32 bits.
inline constexpr std::uint64_t kMaxIterations = std::uint64_t{1} << 31;
/// A band has whole blocks of this many strands.
inline constexpr unsigned kBlockBits = 8;
inline constexpr unsigned kMaxBandBits = 14;

struct Strands {
  /// The inner extents together are at most kMaxIterations.
  static Strands of(const Extents& extents);

  /// In iterations of the outermost loop.
  std::uint64_t band() const { return std::uint64_t{1} << (lane_bits[0] + depth_bits); }
  /// A range of those that starts on a multiple of this has its strands to itself.
  std::uint64_t granule() const { return depth_bits == 0 ? 1 : band(); }
  unsigned inner_bits() const { return lane_bits[1] + lane_bits[2]; }
  std::uint64_t per_band() const { return std::uint64_t{1} << (lane_bits[0] + inner_bits()); }
  /// For a multiple of the granule.
  std::uint64_t first_strand(std::uint64_t iteration) const {
    return iteration / band() * per_band() + (iteration % band() << inner_bits());
  }

  // Powers of two.
  std::array<std::uint8_t, kParallelDimensions> lane_bits{};
  std::uint8_t depth_bits = 0;  ///< How often a band goes round its lanes.
};

/// A reduction's value over a range of strands.
struct Total {
  /// `2^level` strands, from a multiple of that on.
  struct Subtree {
    std::uint64_t first;
    std::uint64_t level;
    vm::Value value;
  };

  /// What a choice has taken so far.
  struct Pick {
    std::int64_t position = -1;
    vm::Value key{};
    vm::Value value{};
  };

  void add(const Reduction& choice, const Pick& other);
  /// Adds the strands from `first` on: `count` packed numbers, each for `2^level` of them.
  void add(const Reduction& reduction, std::uint64_t first, unsigned level, const void* values, std::uint64_t count);
  void add(const Reduction& reduction, Subtree next);
  /// Once it has all strands.
  vm::Value value(const Reduction& reduction) const;

  /// Those whose siblings it lacks, in order.
  std::vector<Subtree> subtrees;
  Pick pick;
};

}  // namespace cojvm::gpu
