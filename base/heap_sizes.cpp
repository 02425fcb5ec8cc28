#include "base/heap_sizes.hpp"

#include <algorithm>
#include <bit>

namespace cojvm::base {
namespace {

constexpr std::uint64_t kMaxSpaceBytes = std::uint64_t{8} << 40;
constexpr std::uint64_t kLeastSliceBytes = std::uint64_t{64} << 20;
constexpr std::uint64_t kLeastUsualSliceBytes = std::uint64_t{1} << 30;
// Times -Xmx.
constexpr std::uint64_t kLeastSliceFactor = 2;
constexpr std::uint64_t kUsualSliceFactor = 8;

std::uint64_t largest_slice(unsigned nodes) { return std::bit_floor(kMaxSpaceBytes / nodes); }

/// Half of what can be reserved is left for stacks, code, libraries and malloc.
std::uint64_t largest_fitting_slice(unsigned nodes, std::uint64_t reservable) {
  // In thirds of a slice. Lock words, cards and the other side tables take about one for each slice. With several
  // nodes, each slice may be mapped twice, and the twins take up to one more.
  const std::uint64_t thirds = nodes == 1 ? 3 + 1 : nodes * (2 * 3 + 1) + 3;
  return std::clamp(std::bit_floor(reservable / 2 / thirds * 3), kLeastSliceBytes, largest_slice(nodes));
}

}  // namespace

std::uint64_t largest_heap_bytes(unsigned nodes) { return largest_slice(nodes) / kLeastSliceFactor; }

std::uint64_t default_heap_bytes(unsigned nodes, std::uint64_t memory, std::uint64_t reservable) {
  return std::min(memory / 4 >> 20 << 20, largest_fitting_slice(nodes, reservable) / kLeastSliceFactor);
}

// Any one node may hold the whole heap. Objects never move, so a few survivors can pin pages that only objects of their
// own kind and size can use: a slice has room for that to happen to several kinds, as far as the address space allows.
std::uint64_t slice_bytes(unsigned nodes, std::uint64_t heap_bytes, std::uint64_t reservable) {
  const std::uint64_t usual = std::bit_ceil(std::max(kUsualSliceFactor * heap_bytes, kLeastUsualSliceBytes));
  const std::uint64_t least = std::bit_ceil(kLeastSliceFactor * heap_bytes);
  return std::max(least, std::min(usual, largest_fitting_slice(nodes, reservable)));
}

}  // namespace cojvm::base
