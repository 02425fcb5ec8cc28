#pragma once

#include <string_view>

namespace cojvm::gpu::math {

/// Begins the name of each function in functions.hpp.
inline constexpr const char* kPrefix = "cojvm_gpu_";

/// Those functions, compiled for this CPU but using nothing that is special to it.
std::string_view bitcode();

}  // namespace cojvm::gpu::math
