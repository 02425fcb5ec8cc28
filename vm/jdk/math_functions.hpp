#pragma once

#include <string_view>
#include <vector>

namespace cojvm::vm::jdk {

struct MathFunction {
  std::string_view name;
  const void* function;  ///< It takes and gives its numbers as C does.
};

/// What the interpreter runs for the transcendental methods of Math that have native code, by their names, and `fmod`
/// and `fmodf` for the remainder instructions. Compiled code calls the same, and so gets the same bits.
std::vector<MathFunction> math_functions();

}  // namespace cojvm::vm::jdk
