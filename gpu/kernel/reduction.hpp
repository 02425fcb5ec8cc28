#pragma once

#include "vm/model/value.hpp"

namespace cojvm::gpu {

inline constexpr unsigned kMaxReductions = 8;

struct Reduction {
  // clang-format off
  enum class Op : std::uint8_t {
    sum, product, least, greatest, bit_and, bit_or, bit_xor,
    // A choice, as in `if (x > best) { best = x; at = i; }`: several reductions take their values from one iteration.
    first_least, last_least, first_greatest, last_greatest,
  };
  // clang-format on
  /// Of a choice. The position is the number of the iteration, or negative for none.
  enum class Part : std::uint8_t { companion, key, position };

  vm::BasicType type;  ///< int, long, float or double.
  Op op;
  Part part = Part::companion;
  /// The numbers of a choice's other reductions. Where the last assignment wins, the position is the key too.
  std::uint8_t key = 0, position = 0;
  vm::BasicType key_type = vm::BasicType::long_;

  bool is_choice() const { return op >= Op::first_least; }
  bool prefers_greater() const { return op >= Op::first_greatest; }
  bool prefers_later() const { return op == Op::last_least || op == Op::last_greatest; }
  /// For the keys of a choice.
  bool beats(vm::Value later, vm::Value earlier) const;
  /// The index of the packed key that a choice takes, or any if none has a position.
  std::uint64_t find_winner(const void* keys, const std::int64_t* positions, std::uint64_t count) const;

  vm::Value identity() const;
  vm::Value combine(vm::Value left, vm::Value right) const;
  /// For a power of two of packed numbers, as the leaves of a binary tree.
  vm::Value combine_in_pairs(const void* values, std::uint64_t count) const;
  /// Whether it rounds.
  bool depends_on_order() const {
    return (type == vm::BasicType::float_ || type == vm::BasicType::double_) && (op == Op::sum || op == Op::product);
  }
};

}  // namespace cojvm::gpu
