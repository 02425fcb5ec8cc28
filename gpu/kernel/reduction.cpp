#include "gpu/kernel/reduction.hpp"

#include <cmath>
#include <limits>

namespace cojvm::gpu {
namespace {

using Op = Reduction::Op;

template <typename Visitor>
vm::Value visit_number(vm::BasicType type, Visitor visit) {
  return type == vm::BasicType::int_     ? vm::Value::of(visit(std::int32_t{}))
         : type == vm::BasicType::long_  ? vm::Value::of(visit(std::int64_t{}))
         : type == vm::BasicType::float_ ? vm::Value::of(visit(float{}))
                                         : vm::Value::of(visit(double{}));
}

template <std::integral T>
T apply(Op op, T a, T b) {
  const std::make_unsigned_t<T> wrapping = a;
  return op == Op::sum ? T(wrapping + b) : op == Op::product ? T(wrapping * b) : (a < b) == (op == Op::least) ? a : b;
}

template <std::floating_point T>
T apply(Op op, T a, T b) {
  if (op == Op::product) return a * b;
  if (op == Op::sum || std::isnan(a) || std::isnan(b)) return a + b;
  const bool is_less = a < b || (a == b && std::signbit(a));
  return is_less == (op == Op::least) ? a : b;
}

}  // namespace

vm::Value Reduction::identity() const {
  return visit_number(type, [&]<typename T>(T) -> T {
    using Limits = std::numeric_limits<T>;
    if (op == Op::sum) return -T{0};
    if (op == Op::product) return 1;
    if (op == Op::least) return Limits::has_infinity ? Limits::infinity() : Limits::max();
    return Limits::has_infinity ? -Limits::infinity() : Limits::min();
  });
}

vm::Value Reduction::combine(vm::Value left, vm::Value right) const {
  return visit_number(type, [&]<typename T>(T) { return apply(op, left.as<T>(), right.as<T>()); });
}

}  // namespace cojvm::gpu
