#pragma once

// Integer expressions from a kernel, which the host evaluates before each launch to learn its extents, the elements it
// touches, and which of its checks cannot fail.

#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

namespace cojvm::gpu {

/// The first dimensions are the parallel loops, outermost first. The rest are counted loops inside an iteration.
inline constexpr unsigned kParallelDimensions = 3;
inline constexpr unsigned kDimensions = 12;
using DimensionSet = std::uint16_t;
inline constexpr DimensionSet kParallelSet = (1U << kParallelDimensions) - 1;

enum class FormulaId : std::uint32_t {};

struct Formula {
  // clang-format off
  enum class Op : std::uint8_t {
    constant, argument,
    dimension,  ///< The number of the iteration, from zero.
    add, subtract, multiply, shift_left, resize,
    // Only for operands that are the same in all iterations:
    zero_extend, divide, remainder, shift_right, shift_right_unsigned, bit_and, bit_or, bit_xor, least, greatest,
    equal, less, less_unsigned, select,
  };
  // clang-format on

  Op op;
  std::uint8_t bits = 64;
  std::int64_t value = 0;  ///< The constant, or the number of the argument or dimension.
  std::array<FormulaId, 3> operands{};
  DimensionSet dimensions = 0;  ///< Those that it depends on.
};

/// A loop goes on while `tested` is less than `limit`, or greater, or either or equal.
struct LoopBound {
  unsigned dimension;
  FormulaId tested;
  FormulaId limit;
  bool is_upward;
  bool is_strict;
  bool must_hit_limit = false;  ///< It goes on while the two differ, in whichever direction.
};

__extension__ using Wide = __int128;

struct Interval {
  Wide low;
  Wide high;  ///< Included.
};

/// `base + Σ factors[d] * iteration[d]`, which the formula equals but for wrapping.
struct Affine {
  std::int64_t base = 0;
  std::array<std::int64_t, kDimensions> factors{};
  DimensionSet varying = 0;  ///< Those whose factors are not zero.
};

/// The formulas' values for one launch.
class Evaluator {
 public:
  /// The arguments may be filled in later, each before the first formula that uses it is asked for.
  Evaluator(std::span<const Formula> formulas, std::span<const std::uint64_t> arguments)
      : formulas_(formulas), arguments_(arguments) {
    extents_.fill(1);
  }

  /// Sets the extent of the bound's dimension to the most iterations that the loop can make; those of the loops around
  /// it must be set already. False, and the extent unknown, if the index would wrap.
  bool measure(const LoopBound& bound);
  std::optional<std::uint64_t> extent(unsigned dimension) const { return extents_[dimension]; }

  std::optional<Affine> affine(FormulaId id) const;
  /// Nothing if the formula may wrap.
  std::optional<Interval> interval(FormulaId id) const;
  /// Over the chosen dimensions, with the others at their first iteration.
  std::optional<Interval> interval(const Affine& form, DimensionSet dimensions = ~0) const;
  /// Nothing if any part of the formula may wrap, in a loop's iterations or in the two after its last.
  std::optional<Interval> interval_of_parts(FormulaId id) const;
  /// For a formula without dimensions. Division by zero gives zero.
  std::int64_t constant(FormulaId id) const;
  /// Whether the code that uses the formula runs at all, as far as the extents tell.
  bool is_reached(DimensionSet dimensions) const;

 private:
  const Formula& at(FormulaId id) const { return formulas_[static_cast<std::size_t>(id)]; }

  std::span<const Formula> formulas_;
  std::span<const std::uint64_t> arguments_;
  std::array<std::optional<std::uint64_t>, kDimensions> extents_;
};

}  // namespace cojvm::gpu
