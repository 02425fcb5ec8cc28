#pragma once

#include "jit/frontend/emitter.hpp"

namespace cojvm::jit {

/// Keeps the stores that initialise an object ahead of any that publishes it, as final fields require.
void order_publication(llvm::Function& function);

/// Replaces the placeholders by their fast paths and calls into the runtime.
void lower_placeholders(llvm::Function& function);

/// For an address in the heap.
llvm::Value* is_in_own_slice(Emitter& ir, llvm::Value* place);

}  // namespace cojvm::jit
