#pragma once

#include <llvm/IR/Function.h>

namespace cojvm::jit {

/// Marks the small counted inner loops that LLVM's own pipeline leaves to a GPU's driver, for `loop-unroll` to unroll.
void request_unrolling(llvm::Function& function);

}  // namespace cojvm::jit
