#pragma once

#include "gpu/kernel/outline.hpp"

namespace cojvm::gpu {

/// Whether the code that the kernel may have to run twice can do so: it overwrites nothing that it has read. Lists as
/// the kernel's hazards what only a launch can tell.
bool can_repeat(const Nest& nest, const Outline& outline, Kernel& kernel);

/// Null unless it is an access to a field or an element in the heap.
const llvm::Value* place_in_heap(llvm::Instruction& access);

}  // namespace cojvm::gpu
