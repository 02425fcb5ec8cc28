#include "gpu/kernel/reduction.hpp"

#include <array>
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
  if (op >= Op::bit_and) return op == Op::bit_and ? a & b : op == Op::bit_or ? a | b : a ^ b;
  return op == Op::sum ? T(wrapping + b) : op == Op::product ? T(wrapping * b) : (a < b) == (op == Op::least) ? a : b;
}

template <std::floating_point T>
T apply(Op op, T a, T b) {
  if (op == Op::product) return a * b;
  if (op == Op::sum || std::isnan(a) || std::isnan(b)) return a + b;
  const bool is_less = a < b || (a == b && std::signbit(a));
  return is_less == (op == Op::least) ? a : b;
}

template <Op kOp, std::uint64_t kCount, typename T>
[[gnu::always_inline]] inline T small_tree(const T* values) {
  if constexpr (kCount == 1) {
    return *values;
  } else {
    return apply(kOp, small_tree<kOp, kCount / 2>(values), small_tree<kOp, kCount / 2>(values + kCount / 2));
  }
}

template <Op kOp, typename T>
T tree(const T* values, std::uint64_t count) {
  constexpr std::uint64_t kSmall = 32;
  if (count == kSmall) return small_tree<kOp, kSmall>(values);
  return count == 1 ? *values : apply(kOp, tree<kOp>(values, count / 2), tree<kOp>(values + count / 2, count / 2));
}

}  // namespace

vm::Value Reduction::identity() const {
  return visit_number(type, [&]<typename T>(T) -> T {
    using Limits = std::numeric_limits<T>;
    if (part == Part::position || op == Op::bit_and) return -1;
    if (op == Op::sum || op == Op::bit_or || op == Op::bit_xor) return -T{0};
    if (op == Op::product) return 1;
    if (op == Op::least || (is_choice() && !prefers_greater()))
      return Limits::has_infinity ? Limits::infinity() : Limits::max();
    return Limits::has_infinity ? -Limits::infinity() : Limits::min();
  });
}

bool Reduction::beats(vm::Value later, vm::Value earlier) const {
  const auto compare = [&]<typename T>(T) {
    const T a = later.as<T>(), b = earlier.as<T>();
    return a == b ? prefers_later() : prefers_greater() ? a > b : a < b;
  };
  return visit_number(key_type, compare).bits != 0;
}

std::uint64_t Reduction::find_winner(const void* keys, const std::int64_t* positions, std::uint64_t count) const {
  std::uint64_t best = 0;
  visit_number(key_type, [&]<typename T>(T) {
    const T* key_at = static_cast<const T*>(keys);
    for (std::uint64_t k = 1; k < count; ++k) {
      const bool wins = key_at[k] == key_at[best] ? (positions[k] > positions[best]) == prefers_later()
                                                  : (key_at[k] > key_at[best]) == prefers_greater();
      if (positions[k] >= 0 && (wins || positions[best] < 0)) best = k;
    }
    return T{};
  });
  return best;
}

vm::Value Reduction::combine(vm::Value left, vm::Value right) const {
  return visit_number(type, [&]<typename T>(T) { return apply(op, left.as<T>(), right.as<T>()); });
}

vm::Value Reduction::combine_in_pairs(const void* values, std::uint64_t count) const {
  return visit_number(type, [&]<typename T>(T) {
    constexpr std::array kTrees{tree<Op::sum, T>,     tree<Op::product, T>, tree<Op::least, T>,  tree<Op::greatest, T>,
                                tree<Op::bit_and, T>, tree<Op::bit_or, T>,  tree<Op::bit_xor, T>};
    return kTrees[raw(op)](static_cast<const T*>(values), count);
  });
}

}  // namespace cojvm::gpu
