// Arithmetic, conversions and comparisons, with Java's results where C++ leaves them undefined.

#include <cmath>
#include <functional>
#include <limits>

#include "vm/interpreter/cell.hpp"

namespace cojvm::vm {
namespace {

using Int = std::int32_t;
using Long = std::int64_t;

/// The type in which T's arithmetic wraps around.
template <typename T>
using Wrapping = std::conditional_t<std::is_integral_v<T>, std::make_unsigned<T>, std::type_identity<T>>::type;

template <typename T, template <typename> typename Operation>
T wrapping(T left, T right) {
  return static_cast<T>(Operation<Wrapping<T>>{}(left, right));
}

template <typename T>
T negate(T value) {
  return static_cast<T>(-static_cast<Wrapping<T>>(value));
}

template <typename T>
T quotient(T left, T right) {
  return std::is_integral_v<T> && right == -1 ? negate(left) : left / right;
}

template <typename T>
T remainder_of(T left, T right) {
  if constexpr (std::is_integral_v<T>) {
    return right == -1 ? 0 : left % right;
  } else {
    return std::fmod(left, right);
  }
}

template <typename T>
T shift_left(T value, Int count) {
  return value << (count & (8 * sizeof(T) - 1));
}

template <typename T, typename Shifted>
T shift_right(T value, Int count) {
  return static_cast<Shifted>(value) >> (count & (8 * sizeof(T) - 1));
}

template <typename T, Int kUnordered>
Int compare(T left, T right) {
  return left < right ? -1 : left > right ? 1 : left == right ? 0 : kUnordered;
}

template <typename From, typename To>
To convert(From value) {
  if constexpr (std::is_floating_point_v<From> && std::is_integral_v<To>) {
    if (std::isnan(value)) return 0;
    if (value >= static_cast<From>(std::numeric_limits<To>::max())) return std::numeric_limits<To>::max();
    if (value <= static_cast<From>(std::numeric_limits<To>::min())) return std::numeric_limits<To>::min();
  }
  return static_cast<To>(value);
}

template <typename Result, typename Operand>
Value* apply(Result (*function)(Operand), Value* sp) {
  Value* first = sp - kSlotsOf<Operand>;
  *first = Value::of(function(first->as<Operand>()));
  return first + kSlotsOf<Result>;
}

template <typename Result, typename Left, typename Right>
Value* apply(Result (*function)(Left, Right), Value* sp) {
  Value* first = sp - kSlotsOf<Left> - kSlotsOf<Right>;
  *first = Value::of(function(first->as<Left>(), first[kSlotsOf<Left>].template as<Right>()));
  return first + kSlotsOf<Result>;
}

template <auto Function>
COJVM_HANDLER(compute) {
  COJVM_NEXT(1, apply(Function, sp));
}

template <typename T, T (*Function)(T, T)>
COJVM_HANDLER(divide) {
  if ((sp - kSlotsOf<T>)->template as<T>() == 0) [[unlikely]] {
    frame.save(pc, sp);
    raise(thread, Exception::arithmetic, "/ by zero");
    COJVM_THROW();
  }
  COJVM_NEXT(1, apply(Function, sp));
}

template <typename T, template <typename> typename Operation>
constexpr Handler kWrapping = compute<wrapping<T, Operation>>;
template <typename From, typename To>
constexpr Handler kConvert = compute<convert<From, To>>;

// clang-format off
/// From iadd to dcmpg.
constexpr std::array<Handler, 57> kHandlers{
    kWrapping<Int, std::plus>, kWrapping<Long, std::plus>, kWrapping<float, std::plus>, kWrapping<double, std::plus>,
    kWrapping<Int, std::minus>, kWrapping<Long, std::minus>,
    kWrapping<float, std::minus>, kWrapping<double, std::minus>,
    kWrapping<Int, std::multiplies>, kWrapping<Long, std::multiplies>,
    kWrapping<float, std::multiplies>, kWrapping<double, std::multiplies>,
    divide<Int, quotient>, divide<Long, quotient>, compute<quotient<float>>, compute<quotient<double>>,
    divide<Int, remainder_of>, divide<Long, remainder_of>, compute<remainder_of<float>>, compute<remainder_of<double>>,
    compute<negate<Int>>, compute<negate<Long>>, compute<negate<float>>, compute<negate<double>>,
    compute<shift_left<Int>>, compute<shift_left<Long>>,
    compute<shift_right<Int, Int>>, compute<shift_right<Long, Long>>,
    compute<shift_right<Int, std::uint32_t>>, compute<shift_right<Long, std::uint64_t>>,
    kWrapping<Int, std::bit_and>, kWrapping<Long, std::bit_and>,
    kWrapping<Int, std::bit_or>, kWrapping<Long, std::bit_or>,
    kWrapping<Int, std::bit_xor>, kWrapping<Long, std::bit_xor>,
    nullptr,  // iinc
    kConvert<Int, Long>, kConvert<Int, float>, kConvert<Int, double>,
    kConvert<Long, Int>, kConvert<Long, float>, kConvert<Long, double>,
    kConvert<float, Int>, kConvert<float, Long>, kConvert<float, double>,
    kConvert<double, Int>, kConvert<double, Long>, kConvert<double, float>,
    kConvert<Int, std::int8_t>, kConvert<Int, std::uint16_t>, kConvert<Int, std::int16_t>,
    compute<compare<Long, 0>>, compute<compare<float, -1>>, compute<compare<float, 1>>,
    compute<compare<double, -1>>, compute<compare<double, 1>>};
// clang-format on
static_assert(kHandlers.size() == distance(Op::iadd, Op::dcmpg) + 1);

}  // namespace

Handler translate_arithmetic(const Instruction& instruction) {
  return within(instruction.op, Op::iadd, Op::dcmpg) ? kHandlers[distance(Op::iadd, instruction.op)] : nullptr;
}

}  // namespace cojvm::vm
