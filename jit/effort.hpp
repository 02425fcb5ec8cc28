#pragma once

#include <cstdint>

namespace cojvm::jit {

/// Both inline and speculate alike. Quick code skips the loop optimisations and LLVM's code generator, and so takes a
/// fraction of the time to make.
enum class Effort : std::uint8_t { quick, full };

constexpr const char* name_of(Effort effort) { return effort == Effort::quick ? "quick" : "full"; }

}  // namespace cojvm::jit
