#pragma once

#include "vm/model/value.hpp"

namespace cojvm::gpu {

inline constexpr unsigned kMaxReductions = 8;

struct Reduction {
  enum class Op : std::uint8_t { sum, product, least, greatest };

  vm::BasicType type;  ///< int, long, float or double.
  Op op;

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
