#include "gpu/math/functions.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <limits>
#include <numbers>

#include "gpu/math/pair.hpp"

namespace cojvm::gpu::math {
namespace {

__extension__ using Bits128 = unsigned __int128;

constexpr int kFractionBits = 52;
constexpr int kBias = 1023;
constexpr double kNan = std::numeric_limits<double>::quiet_NaN();
/// Below this, the first term of a function's series is its rounded value.
constexpr double kTiny = 0x1p-60;
/// From here on, one of `e^x` and 1 is lost in the other.
constexpr double kFarFromZero = 64;
/// And from here on, `e^x` is infinite or zero.
constexpr double kBeyondRange = 800;

constexpr Pair kHalfPi{0x1.921fb54442d18p+0, 0x1.1a62633145c07p-54};
constexpr double kRestOfHalfPi = -0x1.f1976b7ed8fbcp-110;
constexpr Pair kLogOfTwo{0x1.62e42fefa39efp-1, 0x1.abc9e3b39803fp-56};
constexpr Pair kInverseLogOfTen{0x1.bcb7b1526e50ep-2, 0x1.95355baaafad3p-57};

/// 2/pi in binary, with one word before the point.
constexpr std::array<std::uint64_t, 20> kTwoOverPi{
    0x0000000000000000, 0xa2f9836e4e441529, 0xfc2757d1f534ddc0, 0xdb6295993c439041, 0xfe5163abdebbc561,
    0xb7246e3a424dd2e0, 0x06492eea09d1921c, 0xfe1deb1cb129a73e, 0xe88235f52ebb4484, 0xe99c7026b45f7e41,
    0x3991d639835339f4, 0x9c845f8bbdf9283b, 0x1ff897ffde05980f, 0xef2f118b5a0a6d1f, 0x6d367ecf27cb09b7,
    0x4f463f669e5fea2d, 0x7527bac7ebe5f17b, 0x3d0739f78a5292ea, 0x6bfb5fb11f8d5d08, 0x56033046fc7b6bab};

template <int kLast>
constexpr std::array<double, kLast + 1> inverse_factorials() {
  std::array<double, kLast + 1> inverses{1};
  double factorial = 1;
  for (int n = 1; n <= kLast; ++n) inverses[n] = 1 / (factorial *= n);
  return inverses;
}

constexpr auto kInverseFactorials = inverse_factorials<19>();

Pair inverse_of(double whole) { return Pair{1} / Pair{whole}; }

double power_of_two(int exponent) {
  return std::bit_cast<double>(static_cast<std::uint64_t>(exponent + kBias) << kFractionBits);
}

/// `x * 2^exponent`, for exponents of up to twice the range of a double's.
double scaled(double x, int exponent) { return x * power_of_two(exponent / 2) * power_of_two(exponent - exponent / 2); }

Pair scaled(Pair x, int exponent) { return {scaled(x.high, exponent), scaled(x.low, exponent)}; }

/// Of the highest bit of a finite number that is not zero.
int exponent_of(double x) {
  constexpr int kLift = 64;
  const bool is_subnormal = std::fabs(x) < std::numeric_limits<double>::min();
  const double normal = std::fabs(is_subnormal ? x * power_of_two(kLift) : x);
  return static_cast<int>(std::bit_cast<std::uint64_t>(normal) >> kFractionBits) - kBias - (is_subnormal ? kLift : 0);
}

/// `quadrant * pi/2 + rest`, but for whole turns. The rest is at most about pi/4 either way.
struct Angle {
  unsigned quadrant;
  Pair rest;
};

/// Multiplies by just those 192 bits of 2/pi that give neither whole turns nor too little to matter.
[[gnu::noinline]] Angle reduce_large(double x) {
  const int exponent = exponent_of(x) - kFractionBits;
  const auto mantissa = static_cast<std::uint64_t>(scaled(std::fabs(x), -exponent));
  const int first_bit = 64 + exponent - 2;
  const auto window = [&](int word) {
    const std::uint64_t* words = &kTwoOverPi[first_bit / 64 + word];
    return static_cast<std::uint64_t>((Bits128{words[0]} << 64 | words[1]) << first_bit % 64 >> 64);
  };
  const Bits128 lowest = Bits128{mantissa} * window(2);
  const Bits128 turns = (Bits128{mantissa * window(0)} << 64) + Bits128{mantissa} * window(1) + (lowest >> 64);

  // As a signed number, the fraction is the way from the nearest quadrant.
  const Bits128 fraction = turns << 2 | static_cast<std::uint64_t>(lowest) >> 62;
  const auto upper = static_cast<std::int64_t>(fraction >> 64);
  const unsigned quadrant = static_cast<unsigned>(turns >> 126) + (upper < 0 ? 1 : 0);
  constexpr int kPartBits = 43;  // So that each is exact as a double.
  const auto part = [&](int lowest_bit) {
    return static_cast<double>(static_cast<std::uint64_t>(fraction >> lowest_bit) &
                               ((std::uint64_t{1} << kPartBits) - 1));
  };
  const Pair quadrants =
      exact_sum(static_cast<double>(upper >> (2 * kPartBits - 64)) * power_of_two(2 * kPartBits - 128),
                part(kPartBits) * power_of_two(kPartBits - 128)) +
      Pair{part(0) * power_of_two(-128)};
  const Pair rest = quadrants * kHalfPi;
  return x < 0 ? Angle{0 - quadrant, -rest} : Angle{quadrant, rest};
}

/// For a finite angle.
Angle reduce(double x) {
  if (std::fabs(x) > 0x1p30) return reduce_large(x);
  const double quadrants = std::rint(x / kHalfPi.high);
  const Pair rest = Pair{std::fma(-quadrants, kHalfPi.high, x)} - exact_product(quadrants, kHalfPi.low);
  return {static_cast<unsigned>(static_cast<int>(quadrants)),
          {rest.high, std::fma(-quadrants, kRestOfHalfPi, rest.low)}};
}

/// One piece of code sums either Taylor series, so that neighbouring threads of a GPU stay together.
Pair sine(Angle angle) {
  const bool is_cosine = (angle.quadrant & 1) != 0;
  const Pair square = -(angle.rest * angle.rest);
  double tail = 0;
#pragma unroll
  for (int n = 18; n >= 4; n -= 2) {
    tail = std::fma(tail, square.high, is_cosine ? kInverseFactorials[n] : kInverseFactorials[n + 1]);
  }
  const Pair second = is_cosine ? Pair{0.5} : inverse_of(6);
  const Pair series = Pair{1} + square * (second + Pair{tail * square.high});
  const Pair value = is_cosine ? series : series * angle.rest;
  return (angle.quadrant & 2) != 0 ? -value : value;
}

Pair cosine(Angle angle) { return sine({angle.quadrant + 1, angle.rest}); }

/// To about nine digits; but correctly rounded where a coordinate is zero or infinite.
double rough_angle_of(double y, double x) {
  if (std::isnan(x) || std::isnan(y)) return kNan;
  const double larger = std::max(std::fabs(x), std::fabs(y));
  const double smaller = std::min(std::fabs(x), std::fabs(y));
  const double slope = larger == 0 ? 0 : std::isinf(smaller) ? 1 : smaller / larger;
  // The series is quick only near zero, so a steeper line is measured from the diagonal.
  const bool is_steep = slope > std::numbers::sqrt2 - 1;
  const double tangent = is_steep ? (slope - 1) / (slope + 1) : slope;
  double series = 0;
#pragma unroll
  for (int n = 21; n >= 1; n -= 2) series = std::fma(series, -tangent * tangent, 1.0 / n);
  double angle = tangent * series + (is_steep ? kHalfPi.high / 2 : 0);
  if (std::fabs(y) > std::fabs(x)) angle = kHalfPi.high - angle;
  return std::copysign(std::signbit(x) ? 2 * kHalfPi.high - angle : angle, y);
}

/// Corrects that by the small angle that is left when the point is turned back by it.
double angle_of(Pair y, Pair x) {
  const double estimate = rough_angle_of(y.high, x.high);
  if (x.high == 0 || y.high == 0 || !std::isfinite(x.high) || !std::isfinite(y.high)) return estimate;
  if (std::fabs(estimate) < kTiny) return y.high / x.high;
  const int exponent = exponent_of(std::max(std::fabs(x.high), std::fabs(y.high)));
  x = scaled(x, -exponent);
  y = scaled(y, -exponent);
  const Angle angle = reduce(estimate);
  const Pair s = sine(angle);
  const Pair c = cosine(angle);
  return estimate + (y * c - x * s).rounded() / (x.high * c.high + y.high * s.high);
}

/// The other leg of a right triangle whose hypotenuse is one.
Pair other_leg(double leg) { return square_root(exact_sum(1, -leg) * exact_sum(1, leg)); }

/// For a positive finite number, by the series of `2 atanh((m - 1) / (m + 1))`. Powers need its 68 good bits.
Pair logarithm(Pair x) {
  int exponent = exponent_of(x.high);
  if (scaled(x.high, -exponent) > std::numbers::sqrt2) ++exponent;
  const Pair mantissa = scaled(x, -exponent);
  const Pair ratio = (mantissa - Pair{1}) / (mantissa + Pair{1});
  const Pair square = ratio * ratio;
  double tail = 0;
#pragma unroll
  for (int n = 27; n >= 7; n -= 2) tail = std::fma(tail, square.high, 1.0 / n);
  const Pair series = Pair{1} + square * (inverse_of(3) + square * (inverse_of(5) + Pair{tail * square.high}));
  return kLogOfTwo * Pair{static_cast<double>(exponent)} + scaled(ratio, 1) * series;
}

/// `2^exponent * (1 + excess)`.
struct Exponential {
  int exponent;
  Pair excess;
};

Exponential exponential(Pair x) {
  const double doublings = std::rint(x.high * std::numbers::log2e);
  const Pair rest = x - kLogOfTwo * Pair{doublings};
  double tail = 0;
#pragma unroll
  for (int n = 16; n >= 4; --n) tail = std::fma(tail, rest.high, kInverseFactorials[n]);
  const Pair series = Pair{1} + rest * (Pair{0.5} + rest * (inverse_of(6) + Pair{tail * rest.high}));
  return {static_cast<int>(doublings), rest * series};
}

/// `e^x / 2` for a large x, also where `e^x` itself is out of range.
double half_exponential(double x) {
  const auto [exponent, excess] = exponential({std::min(x, kBeyondRange)});
  return scaled((Pair{1} + excess).rounded(), exponent - 1);
}

/// For all but positive finite numbers.
double special_logarithm(double x) { return x == 0 ? -HUGE_VAL : x > 0 ? x : kNan; }

bool is_whole(double x) { return std::rint(x) == x; }

/// Where the base is zero, or either number is infinite.
double special_power(double base, double exponent) {
  const double magnitude = (std::fabs(base) > 1) == (exponent > 0) ? HUGE_VAL : 0;
  return is_whole(exponent) && !is_whole(exponent / 2) ? std::copysign(magnitude, base) : magnitude;
}

}  // namespace

extern "C" {

double cojvm_gpu_sin(double x) {
  if (!std::isfinite(x)) return kNan;
  return x == 0 ? x : sine(reduce(x)).rounded();
}

double cojvm_gpu_cos(double x) { return std::isfinite(x) ? cosine(reduce(x)).rounded() : kNan; }

double cojvm_gpu_tan(double x) {
  if (!std::isfinite(x)) return kNan;
  const Angle angle = reduce(x);
  return x == 0 ? x : (sine(angle) / cosine(angle)).rounded();
}

double cojvm_gpu_asin(double x) { return angle_of({x}, other_leg(x)); }

double cojvm_gpu_acos(double x) { return angle_of(other_leg(x), {x}); }

double cojvm_gpu_atan(double x) { return angle_of({x}, {1}); }

double cojvm_gpu_atan2(double y, double x) { return angle_of({y}, {x}); }

double cojvm_gpu_sinh(double x) {
  if (std::isnan(x) || std::fabs(x) < kTiny) return x;
  if (std::fabs(x) > kFarFromZero) return std::copysign(half_exponential(std::fabs(x)), x);
  const double excess = cojvm_gpu_expm1(std::fabs(x));
  return std::copysign((excess + excess / (excess + 1)) / 2, x);
}

double cojvm_gpu_cosh(double x) {
  if (std::isnan(x)) return x;
  const double half = half_exponential(std::fabs(x));
  return half + 0.25 / half;
}

double cojvm_gpu_tanh(double x) {
  if (std::isnan(x) || std::fabs(x) < kTiny) return x;
  const double excess = cojvm_gpu_expm1(std::min(2 * std::fabs(x), kFarFromZero));
  return std::copysign(excess / (excess + 2), x);
}

// This and the next are too common for pairs. Their leading terms are exact, which keeps them within an ulp.
double cojvm_gpu_exp(double x) {
  if (!(std::fabs(x) < kBeyondRange)) return x < 0 ? 0 : x + HUGE_VAL;
  constexpr double kRounder = 0x1.8p52;  // Leaves a whole number in the low bits.
  const double shifted = std::fma(x, std::numbers::log2e, kRounder);
  const double doublings = shifted - kRounder;
  const double high = std::fma(-doublings, kLogOfTwo.high, x);
  const double low = -doublings * kLogOfTwo.low;
  const double rest = high + low;
  double tail = kInverseFactorials[13];
#pragma unroll
  for (int n = 12; n >= 2; --n) tail = std::fma(tail, rest, kInverseFactorials[n]);
  return scaled(1 + (high + std::fma(rest * rest, tail, low)), static_cast<int>(std::bit_cast<std::int64_t>(shifted)));
}

// With `s = f / (2 + f)`, `log(1 + f) = 2 atanh(s) = f - f^2/2 + s * (f^2/2 + 2 s^2/3 + 2 s^4/5 + ...)`.
double cojvm_gpu_log(double x) {
  int exponent = 0;
  if (!(x >= std::numeric_limits<double>::min() && x < HUGE_VAL)) {
    if (!(x > 0 && x < HUGE_VAL)) return special_logarithm(x);
    exponent = -kFractionBits;
    x *= power_of_two(kFractionBits);
  }
  const auto bits = std::bit_cast<std::int64_t>(x);
  const std::int64_t halvings = (bits - std::bit_cast<std::int64_t>(std::numbers::sqrt2 / 2)) >> kFractionBits;
  const double doublings = exponent + static_cast<int>(halvings);
  const double f = std::bit_cast<double>(bits - (halvings << kFractionBits)) - 1;
  const double s = f / (2 + f);
  double tail = 2.0 / 21;
#pragma unroll
  for (int n = 19; n >= 3; n -= 2) tail = std::fma(tail, s * s, 2.0 / n);
  const double half_square = f * f / 2;
  const double small_terms = std::fma(s, std::fma(tail, s * s, half_square), doublings * kLogOfTwo.low);
  return std::fma(doublings, kLogOfTwo.high, f - std::fma(f / 2, f, -small_terms));
}

double cojvm_gpu_log10(double x) {
  return x > 0 && std::isfinite(x) ? (logarithm({x}) * kInverseLogOfTen).rounded() : special_logarithm(x);
}

double cojvm_gpu_log1p(double x) {
  if (std::fabs(x) < kTiny) return x;
  return x > -1 && std::isfinite(x) ? logarithm(exact_sum(1, x)).rounded() : special_logarithm(1 + x);
}

double cojvm_gpu_expm1(double x) {
  if (std::fabs(x) < kTiny) return x;
  if (std::isnan(x)) return x;
  if (std::fabs(x) > kFarFromZero) return x < 0 ? -1 : 2 * half_exponential(x);
  const auto [exponent, excess] = exponential({x});
  return (exact_sum(power_of_two(exponent), -1) + scaled(excess, exponent)).rounded();
}

double cojvm_gpu_pow(double base, double exponent) {
  if (exponent == 2) return base * base;
  // Where C gives one, Java gives NaN.
  if (std::isnan(exponent) || (std::fabs(base) == 1 && std::isinf(exponent))) return kNan;
  if (exponent == 0 || std::isnan(base)) return exponent == 0 ? 1 : kNan;
  if (base == 0 || std::isinf(base) || std::isinf(exponent)) return special_power(base, exponent);
  if (base < 0 && !is_whole(exponent)) return kNan;

  const double sign = base < 0 && !is_whole(exponent / 2) ? -1 : 1;
  const Pair product = logarithm({std::fabs(base)}) * Pair{exponent};
  if (std::fabs(product.high) > kBeyondRange) return sign * (product.high > 0 ? HUGE_VAL : 0);
  const Exponential power = exponential(product);
  return sign * scaled((Pair{1} + power.excess).rounded(), power.exponent);
}

}  // extern "C"

}  // namespace cojvm::gpu::math
