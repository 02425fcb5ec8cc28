#pragma once

#include "vm/runtime/loop_library.hpp"

namespace cojvm::gpu {

/// Set when the region runner is made.
inline vm::LoopLibrary* loop_library = nullptr;

}  // namespace cojvm::gpu
