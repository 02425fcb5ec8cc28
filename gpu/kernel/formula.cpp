#include "gpu/kernel/formula.hpp"

#include <algorithm>
#include <bit>
#include <tuple>

namespace cojvm::gpu {
namespace {

using Op = Formula::Op;

/// Keeps the low bits as a signed number.
std::int64_t wrap(Wide value, unsigned bits) {
  return static_cast<std::int64_t>(static_cast<std::uint64_t>(value) << (64 - bits)) >> (64 - bits);
}

std::uint64_t low_bits(std::int64_t value, unsigned bits) { return value & ~std::uint64_t{0} >> (64 - bits); }

bool fits(const Interval& values, unsigned bits) {
  return wrap(values.low, bits) == values.low && wrap(values.high, bits) == values.high;
}

constexpr Affine kZero;

/// `left * left_scale + right * right_scale`. Only the low bits count, so 64 will do.
Affine combine(const Affine& left, std::uint64_t left_scale, const Affine& right, std::uint64_t right_scale,
               unsigned bits) {
  Affine sum{.base = wrap(left.base * left_scale + right.base * right_scale, bits), .varying = 0};
  for (unsigned rest = left.varying | right.varying; rest != 0; rest &= rest - 1) {
    const int d = std::countr_zero(rest);
    sum.factors[d] = wrap(left.factors[d] * left_scale + right.factors[d] * right_scale, bits);
    if (sum.factors[d] != 0) sum.varying |= 1U << d;
  }
  return sum;
}

}  // namespace

std::int64_t Evaluator::constant(FormulaId id) const {
  const Formula& formula = at(id);
  if (formula.op == Op::constant) return formula.value;
  if (formula.op == Op::argument) return wrap(arguments_[formula.value], formula.bits);
  const Wide a = constant(formula.operands[0]);
  const unsigned operand_bits = at(formula.operands[0]).bits;
  if (formula.op == Op::resize) return wrap(a, formula.bits);
  if (formula.op == Op::zero_extend) return wrap(low_bits(a, operand_bits), formula.bits);
  const Wide b = constant(formula.operands[1]);
  const auto value = [&]() -> Wide {
    // clang-format off
    switch (formula.op) {
      case Op::add: return a + b;
      case Op::subtract: return a - b;
      case Op::multiply: return a * b;
      case Op::shift_left: return a << (b & 63);
      case Op::divide: return b == 0 ? 0 : a / b;
      case Op::remainder: return b == 0 ? 0 : a % b;
      case Op::shift_right: return a >> (b & 63);
      case Op::shift_right_unsigned: return low_bits(a, operand_bits) >> (b & 63);
      case Op::bit_and: return a & b;
      case Op::bit_or: return a | b;
      case Op::bit_xor: return a ^ b;
      case Op::least: return std::min(a, b);
      case Op::greatest: return std::max(a, b);
      case Op::equal: return a == b;
      case Op::less: return a < b;
      case Op::less_unsigned: return low_bits(a, operand_bits) < low_bits(b, operand_bits);
      default: return a != 0 ? b : constant(formula.operands[2]);
    }
    // clang-format on
  };
  return wrap(value(), formula.bits);
}

// Each launch asks for dozens, so the terms are gathered in one place. Only the low bits count until the end.
std::optional<Affine> Evaluator::affine(FormulaId id) const {
  Affine sum;
  const auto gather = [&](const auto& self, FormulaId part, std::uint64_t scale) -> bool {
    const Formula& formula = at(part);
    const auto [left, right, unused] = formula.operands;
    if (formula.dimensions == 0) {
      sum.base = static_cast<std::int64_t>(sum.base + scale * constant(part));
      return true;
    }
    switch (formula.op) {
      case Op::dimension:
        sum.factors[formula.value] = static_cast<std::int64_t>(sum.factors[formula.value] + scale);
        sum.varying |= formula.dimensions;
        return true;
      case Op::add:
        return self(self, left, scale) && self(self, right, scale);
      case Op::subtract:
        return self(self, left, scale) && self(self, right, -scale);
      case Op::shift_left:
        return self(self, left, scale << (constant(right) & 63));
      case Op::multiply:
        return at(right).dimensions == 0 ? self(self, left, scale * constant(right))
                                         : self(self, right, scale * constant(left));
      default:
        break;
    }
    if (formula.bits <= at(left).bits) return self(self, left, scale);
    // Widening keeps a value only if it has not wrapped before.
    if (!interval(left)) return false;
    sum = combine(sum, 1, *affine(left), scale, 64);
    return true;
  };
  if (!gather(gather, id, 1)) return std::nullopt;
  return combine(sum, 1, kZero, 0, at(id).bits);
}

std::optional<Interval> Evaluator::interval(const Affine& form, DimensionSet dimensions) const {
  Interval values{form.base, form.base};
  for (unsigned rest = form.varying & dimensions; rest != 0; rest &= rest - 1) {
    const int d = std::countr_zero(rest);
    if (!extents_[d]) return std::nullopt;
    (form.factors[d] < 0 ? values.low : values.high) += Wide{form.factors[d]} * (std::max<Wide>(*extents_[d], 1) - 1);
  }
  return values;
}

std::optional<Interval> Evaluator::interval(FormulaId id) const {
  const std::optional<Affine> form = affine(id);
  const std::optional<Interval> values = form ? interval(*form) : std::nullopt;
  return values && fits(*values, at(id).bits) ? values : std::nullopt;
}

std::optional<Interval> Evaluator::interval_of_parts(FormulaId id) const {
  const Formula& formula = at(id);
  if (formula.dimensions == 0) {
    const Wide value = constant(id);
    return Interval{value, value};
  }
  if (formula.op == Op::dimension) {
    const std::optional<std::uint64_t> extent = extents_[formula.value];
    return extent ? std::optional(Interval{0, Wide{*extent} + 1}) : std::nullopt;
  }
  const std::optional<Interval> a = interval_of_parts(formula.operands[0]);
  const std::optional<Interval> b = formula.op == Op::resize ? Interval{} : interval_of_parts(formula.operands[1]);
  if (!a || !b) return std::nullopt;
  Interval values{a->low + b->low, a->high + b->high};
  if (formula.op == Op::subtract) values = {a->low - b->high, a->high - b->low};
  if (formula.op == Op::multiply || formula.op == Op::shift_left) {
    const Wide power = Wide{1} << (b->low & 63);
    const Interval scale = formula.op == Op::multiply ? *b : Interval{power, power};
    std::tie(values.low, values.high) =
        std::minmax({a->low * scale.low, a->low * scale.high, a->high * scale.low, a->high * scale.high});
  }
  return fits(values, formula.bits) ? std::optional(values) : std::nullopt;
}

bool Evaluator::is_reached(DimensionSet dimensions) const {
  for (unsigned d = 0; d < kDimensions; ++d) {
    if ((dimensions >> d & 1) != 0 && extents_[d] == 0) return false;
  }
  return true;
}

bool Evaluator::measure(const LoopBound& bound) {
  constexpr Wide kMaxTrips = Wide{1} << 56;
  std::optional<std::uint64_t>& extent = extents_[bound.dimension];
  extent = 1;
  const std::optional<Affine> tested = affine(bound.tested);
  const std::optional<Interval> first = interval(bound.tested);
  const std::optional<Interval> limits = interval(bound.limit);
  extent.reset();
  if (!first || !limits) return false;

  const bool is_upward = bound.must_hit_limit ? tested->factors[bound.dimension] > 0 : bound.is_upward;
  const Wide step = tested->factors[bound.dimension] * Wide{is_upward ? 1 : -1};
  Wide gap = is_upward ? limits->high - first->low : first->high - limits->low;
  // Where both ends move with an outer loop, as in a window, their difference is tighter.
  if (at(bound.tested).bits < 64) {
    const Affine difference = combine(*affine(bound.limit), 1, *tested, -1, 64);
    const Interval differences = *interval(difference, ~(1U << bound.dimension));
    gap = is_upward ? differences.high : -differences.low;
  }
  gap += bound.is_strict ? 0 : 1;
  if (gap > 0 && step <= 0) return false;
  if (bound.must_hit_limit && gap != 0 && (gap < 0 || gap % step != 0)) return false;
  const Wide trips = gap > 0 ? (gap + step - 1) / step : 0;
  if (trips > kMaxTrips) return false;

  // The test that ends the loop must not see a wrapped index either.
  extent = trips + 1;
  const bool is_safe = interval(bound.tested).has_value();
  extent = is_safe ? std::optional<std::uint64_t>(trips) : std::nullopt;
  return is_safe;
}

}  // namespace cojvm::gpu
