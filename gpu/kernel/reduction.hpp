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
};

}  // namespace cojvm::gpu
