#include "gpu/kernel/strands.hpp"

#include <algorithm>
#include <bit>

namespace cojvm::gpu {
namespace {

// These are part of the order: changing one changes programs' results.
/// Enough to fill a GPU several times over.
constexpr unsigned kWantedStrandBits = 20;
/// Enough to share out among nodes and cores.
constexpr std::uint64_t kLeastBands = 64;

unsigned bits_for(std::uint64_t count) { return std::bit_width(std::max<std::uint64_t>(count, 1) - 1); }

}  // namespace

Strands Strands::of(const Extents& extents) {
  Strands strands;
  strands.lane_bits[2] = std::min(bits_for(extents[2]), kMaxBandBits);
  strands.lane_bits[1] = std::min(bits_for(extents[1]), kMaxBandBits - strands.lane_bits[2]);
  strands.lane_bits[0] = kBlockBits - std::min(kBlockBits, strands.inner_bits());
  const std::uint64_t rounds = ((extents[0] - 1) >> strands.lane_bits[0]) + 1;
  const std::uint64_t depth =
      std::min({rounds >> (kWantedStrandBits - strands.lane_bits[0] - strands.inner_bits()), rounds / kLeastBands,
                kMaxIterations / (extents[1] * extents[2]) >> strands.lane_bits[0]});
  strands.depth_bits = std::bit_width(std::max<std::uint64_t>(depth, 1)) - 1;
  return strands;
}

void Total::add(const Reduction& reduction, std::uint64_t first, unsigned level, const void* values,
                std::uint64_t count) {
  const auto* next = static_cast<const std::byte*>(values);
  while (count != 0) {
    const unsigned height = std::min<unsigned>(std::bit_width(count) - 1, std::countr_zero(first >> level));
    const std::uint64_t taken = std::uint64_t{1} << height;
    add(reduction, Subtree{first, level + height, reduction.combine_in_pairs(next, taken)});
    first += taken << level;
    next += taken * vm::bytes_of(reduction.type);
    count -= taken;
  }
}

void Total::add(const Reduction& reduction, Subtree next) {
  const auto completes = [&](const Subtree& last) {
    return last.level == next.level && (last.first ^ next.first) == std::uint64_t{1} << next.level;
  };
  while (!subtrees.empty() && (!reduction.depends_on_order() || completes(subtrees.back()))) {
    next = {subtrees.back().first, next.level + 1, reduction.combine(subtrees.back().value, next.value)};
    if (!reduction.depends_on_order()) next.level = 0;
    subtrees.pop_back();
  }
  subtrees.push_back(next);
}

void Total::add(const Reduction& choice, const Pick& other) {
  if (other.position < 0) return;
  const bool is_later = other.position > pick.position;
  if (pick.position < 0 || (is_later ? choice.beats(other.key, pick.key) : !choice.beats(pick.key, other.key)))
    pick = other;
}

// The missing leaves of the tree would be identities, which change nothing.
vm::Value Total::value(const Reduction& reduction) const {
  vm::Value total = reduction.identity();
  for (std::size_t i = subtrees.size(); i-- > 0;) total = reduction.combine(subtrees[i].value, total);
  return total;
}

}  // namespace cojvm::gpu
