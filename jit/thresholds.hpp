#pragma once

#include "base/options.hpp"
#include "vm/model/class.hpp"

namespace cojvm::jit {

/// How much a method runs before it is reported.
struct Thresholds {
  struct Passes {
    std::int32_t calls, loops;
  };

  Passes in_interpreter;
  Passes in_baseline;
  /// Between later reports, while it waits.
  Passes more;
  /// For each byte of bytecode in quick code, in the units that it counts.
  std::int32_t heat_of_byte;
  std::int32_t more_heat;
  std::uint32_t exits_of_method;

  static const Thresholds& of(const base::Options& options, const vm::Method& method);
};

}  // namespace cojvm::jit
