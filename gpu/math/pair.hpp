#pragma once

// Numbers of about 104 bits, as the sum of two doubles.

#include <cmath>

namespace cojvm::gpu::math {

struct Pair {
  double high;
  double low = 0;  ///< At most about an ulp of `high`.

  double rounded() const { return high + low; }
};

inline Pair exact_sum(double a, double b) {
  const double sum = a + b;
  const double from_b = sum - a;
  return {sum, (a - (sum - from_b)) + (b - from_b)};
}

/// For `larger` at least as large as `smaller`, or zero.
inline Pair exact_ordered_sum(double larger, double smaller) {
  const double sum = larger + smaller;
  return {sum, smaller - (sum - larger)};
}

inline Pair exact_product(double a, double b) {
  const double product = a * b;
  return {product, std::fma(a, b, -product)};
}

inline Pair operator-(Pair a) { return {-a.high, -a.low}; }

inline Pair operator+(Pair a, Pair b) {
  const Pair sum = exact_sum(a.high, b.high);
  return exact_ordered_sum(sum.high, sum.low + (a.low + b.low));
}

inline Pair operator-(Pair a, Pair b) { return a + -b; }

inline Pair operator*(Pair a, Pair b) {
  const Pair product = exact_product(a.high, b.high);
  return {product.high, std::fma(a.high, b.low, std::fma(a.low, b.high, product.low))};
}

inline Pair operator/(Pair a, Pair b) {
  const double inverse = 1 / b.high;
  const double quotient = a.high * inverse;
  const double remainder = std::fma(-quotient, b.high, a.high) + std::fma(-quotient, b.low, a.low);
  return {quotient, remainder * inverse};
}

inline Pair square_root(Pair a) {
  const double root = std::sqrt(a.high);
  return {root, root == 0 ? 0 : (std::fma(-root, root, a.high) + a.low) / (2 * root)};
}

}  // namespace cojvm::gpu::math
