#pragma once

#include "vm/runtime/library.hpp"

namespace cojvm::vm::jdk {

/// As in Library.
std::vector<MathFunction> math_functions();

}  // namespace cojvm::vm::jdk
