#pragma once

// An inner loop that has become one of a kernel's dimensions makes a single pass in the iteration function.

#include <llvm/IR/Instructions.h>

namespace cojvm::gpu {

/// For the test of such a loop.
void mark_as_spread(llvm::BranchInst& test);
/// Turns those loops into straight code.
void straighten_spread_loops(llvm::Module& module);

}  // namespace cojvm::gpu
