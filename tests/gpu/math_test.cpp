// The functions that kernels use on a GPU, against the C library's for long doubles.

#include <gtest/gtest.h>

#include <bit>
#include <cmath>
#include <random>
#include <vector>

#include "gpu/math/functions.hpp"

namespace {

constexpr double kInfinity = HUGE_VAL;

/// Special values, then numbers of every size, of usual sizes, near one, and near right angles.
std::vector<double> samples(unsigned seed) {
  std::vector<double> all{
      0, 1, 2, 3, 0.5, 10, kInfinity, NAN, 0x1p-1074, 0x1.fffffffffffffp1023, 0x1.6ac5b262ca1ffp849};
  std::mt19937_64 random(seed);
  std::uniform_real_distribution<double> unit(0, 1);
  for (int i = 0; i < 20'000; ++i) {
    all.push_back(std::bit_cast<double>(random() >> 1));
    all.push_back(std::ldexp(unit(random), i % 12));
    all.push_back(1 + std::ldexp(unit(random) - 0.5, -(i % 53)));
    all.push_back(static_cast<double>(static_cast<long double>(random() >> (i % 64)) * M_PI_2l));
  }
  for (std::size_t i = all.size(); i-- > 0;) all.push_back(-all[i]);
  return all;
}

double ulps_off(double value, long double exact) {
  const auto rounded = static_cast<double>(exact);
  if (std::isnan(rounded) || std::isnan(value)) return std::isnan(rounded) == std::isnan(value) ? 0 : kInfinity;
  if (std::signbit(rounded) != std::signbit(value)) return kInfinity;
  if (rounded == value) return 0;
  const double larger = std::fmax(std::fabs(value), std::fabs(rounded));
  const double ulp = larger - std::nextafter(larger, -1);
  return static_cast<double>(std::fabs(value - exact) / ulp);
}

TEST(GpuMath, FunctionsOfOneNumberAreWithinAnUlp) {
  struct Function {
    const char* name;
    double (*ours)(double);
    long double (*exact)(long double);
  };
  const std::vector<double> xs = samples(1);
  for (const auto& [name, ours, exact] : std::initializer_list<Function>{{"sin", cojvm_gpu_sin, sinl},
                                                                         {"cos", cojvm_gpu_cos, cosl},
                                                                         {"tan", cojvm_gpu_tan, tanl},
                                                                         {"asin", cojvm_gpu_asin, asinl},
                                                                         {"acos", cojvm_gpu_acos, acosl},
                                                                         {"atan", cojvm_gpu_atan, atanl},
                                                                         {"log10", cojvm_gpu_log10, log10l},
                                                                         {"log1p", cojvm_gpu_log1p, log1pl},
                                                                         {"expm1", cojvm_gpu_expm1, expm1l}}) {
    for (const double x : xs) ASSERT_LT(ulps_off(ours(x), exact(x)), 0.7) << name << " of " << std::hexfloat << x;
  }
}

TEST(GpuMath, TheOthersKeepJavasBounds) {
  for (const double x : samples(4)) {
    ASSERT_LT(ulps_off(cojvm_gpu_exp(x), expl(x)), 1) << std::hexfloat << x;
    ASSERT_LT(ulps_off(cojvm_gpu_log(x), logl(x)), 1) << std::hexfloat << x;
    ASSERT_LT(ulps_off(cojvm_gpu_sinh(x), sinhl(x)), 2.5) << std::hexfloat << x;
    ASSERT_LT(ulps_off(cojvm_gpu_cosh(x), coshl(x)), 2.5) << std::hexfloat << x;
    ASSERT_LT(ulps_off(cojvm_gpu_tanh(x), tanhl(x)), 2.5) << std::hexfloat << x;
  }
}

void check_pair(double a, double b) {
  ASSERT_LT(ulps_off(cojvm_gpu_atan2(a, b), atan2l(a, b)), 0.7) << std::hexfloat << a << ", " << b;
  const bool is_nan_in_java = std::isnan(b) || (std::fabs(a) == 1 && std::isinf(b));
  ASSERT_LT(ulps_off(cojvm_gpu_pow(a, b), is_nan_in_java ? NAN : powl(a, b)), 0.8) << std::hexfloat << a << ", " << b;
}

TEST(GpuMath, FunctionsOfTwoNumbersAreWithinAnUlp) {
  const std::vector<double> xs = samples(2);
  std::mt19937_64 random(3);
  for (std::size_t i = 0; i < xs.size() && !HasFailure(); ++i) {
    check_pair(xs[i], xs[random() % xs.size()]);
    // The largest and the smallest powers magnify the logarithm's error most.
    check_pair(xs[i], (i % 2 == 0 ? 700 : -730) / std::log(std::fabs(xs[i])));
  }
  for (const double a : {0.0, -0.0, 1.0, -1.0, -2.0, 0.5, kInfinity, -kInfinity, double{NAN}}) {
    for (const double b : {0.0, -0.0, 1.0, -3.0, 4.0, 0.5, 1e308, kInfinity, -kInfinity, double{NAN}}) check_pair(a, b);
  }
}

TEST(GpuMath, WholeResultsAreExact) {
  for (int base = 2; base < 100; ++base) {
    double power = 1;
    for (int exponent = 0; power < 0x1p53; ++exponent, power *= base) ASSERT_EQ(cojvm_gpu_pow(base, exponent), power);
  }
  double power = 1;
  for (int exponent = 0; exponent <= 22; ++exponent, power *= 10) ASSERT_EQ(cojvm_gpu_log10(power), exponent);
}

}  // namespace
