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

double square_root(double value) { return std::sqrt(value); }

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

/// The interpreter calls `builtin`, and compiled code the function in it.
struct MathRow {
  Builtin builtin;
  const void* function;
};

template <double (*Function)(double)>
MathRow unary(std::string_view method) noexcept {
  return {{method, local<Function>, Intrinsic::math_function}, reinterpret_cast<const void*>(Function)};
}

template <double (*Function)(double, double)>
MathRow binary(std::string_view method, Intrinsic intrinsic) noexcept {
  return {{method, local<Function>, intrinsic}, reinterpret_cast<const void*>(Function)};
}

const std::array kMathRows{
    unary<kSine>("sin(D)D"),
    unary<kCosine>("cos(D)D"),
    unary<kTangent>("tan(D)D"),
    unary<::log>("log(D)D"),
    unary<decimal_logarithm>("log10(D)D"),
    unary<::exp>("exp(D)D"),
    binary<power>("pow(DD)D", Intrinsic::power),
};
/// Later libraries have these in Java.
const std::array kNativeRows{
    unary<strict<kAsin>>("asin(D)D"),   unary<strict<kAcos>>("acos(D)D"),
    unary<strict<kAtan>>("atan(D)D"),   binary<strict<kAtan2>>("atan2(DD)D", Intrinsic::math_function),
    unary<strict<kSinh>>("sinh(D)D"),   unary<strict<kCosh>>("cosh(D)D"),
    unary<strict<kTanh>>("tanh(D)D"),   unary<strict<kExpm1>>("expm1(D)D"),
    unary<strict<kLog1p>>("log1p(D)D"),
};

std::vector<Builtin> builtins_of(std::span<const MathRow> rows) noexcept {
  std::vector<Builtin> builtins(rows.size());
  std::ranges::transform(rows, builtins.begin(), &MathRow::builtin);
  return builtins;
}

const Builtins kExactBuiltins("java/lang/Math",
                              {
                                  {"sqrt(D)D", local<square_root>},
                                  {"fma(DDD)D", local<[](double a, double b, double c) { return std::fma(a, b, c); }>},
                                  {"fma(FFF)F", local<[](float a, float b, float c) { return std::fma(a, b, c); }>},
                              });
const Builtins kMathBuiltins("java/lang/Math", builtins_of(kMathRows));
const Builtins kNativeBuiltins("java/lang/Math", builtins_of(kNativeRows), Builtins::When::always, kOnly17);
const Builtins kStrictBuiltins("java/lang/StrictMath", {{"sqrt(D)D", local<square_root>}});
const Builtins kFloatBuiltins("java/lang/Float", {{"floatToRawIntBits(F)I", same_bits, Intrinsic::same_bits},
                                                  {"intBitsToFloat(I)F", same_bits, Intrinsic::same_bits}});
const Builtins kDoubleBuiltins("java/lang/Double", {{"doubleToRawLongBits(D)J", same_bits, Intrinsic::same_bits},
                                                    {"longBitsToDouble(J)D", same_bits, Intrinsic::same_bits}});

}  // namespace

std::vector<MathFunction> math_functions() {
  std::vector<MathFunction> functions;
  const auto add = [&](const MathRow& row) {
    functions.push_back({row.builtin.method.substr(0, row.builtin.method.find('(')), row.function});
  };
  std::ranges::for_each(kMathRows, add);
  if (runs(kOnly17)) std::ranges::for_each(kNativeRows, add);
  return functions;
}

}  // namespace cojvm::vm::jdk
