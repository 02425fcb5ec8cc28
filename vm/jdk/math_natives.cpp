// Floating-point bits, and the Math functions that need not be StrictMath's.

#include <cmath>
#include <limits>

#include "vm/jdk/builtins.hpp"

namespace cojvm::vm::jdk {
namespace {

/// A Value holds a number as its bits already.
Value same_bits(JavaThread& /*thread*/, Method& /*method*/, const Value* arguments) noexcept { return arguments[0]; }

/// Where C gives one, Java gives NaN.
double power(double base, double exponent) {
  if (std::isnan(exponent) || (std::fabs(base) == 1 && std::isinf(exponent)))
    return std::numeric_limits<double>::quiet_NaN();
  return std::pow(base, exponent);
}

template <double (*Function)(double)>
constexpr Entry kUnary = local<Function>;

const Builtins kFloatBuiltins("java/lang/Float", {{"floatToRawIntBits", same_bits}, {"intBitsToFloat", same_bits}});
const Builtins kDoubleBuiltins("java/lang/Double",
                               {{"doubleToRawLongBits", same_bits}, {"longBitsToDouble", same_bits}});
const Builtins kStrictBuiltins("java/lang/StrictMath", {{"sqrt", kUnary<::sqrt>}});
const Builtins kMathBuiltins("java/lang/Math",
                             {
                                 {"sqrt", kUnary<::sqrt>},
                                 {"sin", kUnary<::sin>},
                                 {"cos", kUnary<::cos>},
                                 {"tan", kUnary<::tan>},
                                 {"log", kUnary<::log>},
                                 {"log10", kUnary<::log10>},
                                 {"exp", kUnary<::exp>},
                                 {"pow", local<power>},
                                 {"fma(DDD)", local<[](double a, double b, double c) { return std::fma(a, b, c); }>},
                                 {"fma(FFF)", local<[](float a, float b, float c) { return std::fma(a, b, c); }>},
                             });

}  // namespace
}  // namespace cojvm::vm::jdk
