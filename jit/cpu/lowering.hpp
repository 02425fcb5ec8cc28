#pragma once

#include <llvm/IR/Function.h>

namespace cojvm::jit {

/// Keeps the stores that initialise an object ahead of any that publishes it, as final fields require.
void order_publication(llvm::Function& function);

/// Replaces the placeholders by their fast paths and calls into the runtime.
void lower_placeholders(llvm::Function& function);

}  // namespace cojvm::jit
