// Floating-point bits, and the Math functions that need not be StrictMath's.

#include <cmath>
#include <limits>

#include "vm/jdk/builtins.hpp"
#include "vm/jdk/libraries.hpp"
#include "vm/jdk/math_functions.hpp"

namespace cojvm::vm::jdk {
namespace {

/// A Value holds a number as its bits already.
Value same_bits(JavaThread& /*thread*/, Method& /*method*/, const Value* arguments) noexcept { return arguments[0]; }

/// Java allows an error of one ulp. From about 1e8 on, glibc's functions for doubles can be thousands of ulps off near
/// a multiple of pi/2. Those for long doubles reduce their argument exactly.
template <double (*Fast)(double), long double (*Exact)(long double)>
double periodic(double angle) {
  constexpr double kLargestFastAngle = 0x1p26;
  return std::fabs(angle) <= kLargestFastAngle ? Fast(angle) : static_cast<double>(Exact(angle));
}

constexpr auto kSine = periodic<::sin, ::sinl>;
constexpr auto kCosine = periodic<::cos, ::cosl>;
constexpr auto kTangent = periodic<::tan, ::tanl>;

/// glibc's log10 for doubles can be two ulps off.
double decimal_logarithm(double value) { return static_cast<double>(::log10l(value)); }

double power(double base, double exponent) {
  // Compiled code squares without a call, as the stock VM does.
  if (exponent == 2) return base * base;
  // Where C gives one, Java gives NaN.
  if (std::isnan(exponent) || (std::fabs(base) == 1 && std::isinf(exponent)))
    return std::numeric_limits<double>::quiet_NaN();
  return std::pow(base, exponent);
}

/// The JDK's own code for a native of StrictMath, which looks at neither the environment nor the class.
template <const std::string_view& kName, typename... Numbers>
double strict(Numbers... numbers) {
  using Native = double(void* environment, void* klass, Numbers...);
  static auto* const kNative =
      reinterpret_cast<Native*>(find_in_libjava(fmt::format("Java_java_lang_StrictMath_{}", kName)));
  return kNative(nullptr, nullptr, numbers...);
}

constexpr std::string_view kAsin = "asin", kAcos = "acos", kAtan = "atan", kAtan2 = "atan2", kSinh = "sinh",
                           kCosh = "cosh", kTanh = "tanh", kExpm1 = "expm1", kLog1p = "log1p";

template <double (*Function)(double)>
constexpr Entry kUnary = local<Function>;

const Builtins kFloatBuiltins("java/lang/Float", {{"floatToRawIntBits", same_bits}, {"intBitsToFloat", same_bits}});
const Builtins kDoubleBuiltins("java/lang/Double",
                               {{"doubleToRawLongBits", same_bits}, {"longBitsToDouble", same_bits}});
const Builtins kStrictBuiltins("java/lang/StrictMath", {{"sqrt", kUnary<::sqrt>}});
const Builtins kMathBuiltins("java/lang/Math",
                             {
                                 {"sqrt", kUnary<::sqrt>},
                                 {"sin", kUnary<kSine>},
                                 {"cos", kUnary<kCosine>},
                                 {"tan", kUnary<kTangent>},
                                 {"log", kUnary<::log>},
                                 {"log10", kUnary<decimal_logarithm>},
                                 {"exp", kUnary<::exp>},
                                 {"pow", local<power>},
                                 {"fma(DDD)", local<[](double a, double b, double c) { return std::fma(a, b, c); }>},
                                 {"fma(FFF)", local<[](float a, float b, float c) { return std::fma(a, b, c); }>},
                             });

}  // namespace

std::vector<MathFunction> math_functions() {
  const auto unary = [](double (*function)(double)) { return reinterpret_cast<const void*>(function); };
  const auto binary = [](double (*function)(double, double)) { return reinterpret_cast<const void*>(function); };
  return {{"sin", unary(kSine)},
          {"cos", unary(kCosine)},
          {"tan", unary(kTangent)},
          {"log", unary(::log)},
          {"log10", unary(decimal_logarithm)},
          {"exp", unary(::exp)},
          {"pow", binary(power)},
          {kAsin, unary(strict<kAsin>)},
          {kAcos, unary(strict<kAcos>)},
          {kAtan, unary(strict<kAtan>)},
          {kAtan2, binary(strict<kAtan2>)},
          {kSinh, unary(strict<kSinh>)},
          {kCosh, unary(strict<kCosh>)},
          {kTanh, unary(strict<kTanh>)},
          {kExpm1, unary(strict<kExpm1>)},
          {kLog1p, unary(strict<kLog1p>)},
          {"fmod", binary(::fmod)},
          {"fmodf", reinterpret_cast<const void*>(::fmodf)}};
}

}  // namespace cojvm::vm::jdk
