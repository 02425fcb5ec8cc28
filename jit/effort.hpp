#pragma once

#include <cstdint>

namespace cojvm::jit {

/// Quick code is not optimised and keeps most values on the stack, but takes a fraction of the time to make.
enum class Effort : std::uint8_t { quick, full };

}  // namespace cojvm::jit
