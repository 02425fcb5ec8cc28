#pragma once

// A GPU's thread stalls at the first use of a load, and its compiler moves no load across a branch, of which even a
// division has some. So a loop that follows references pays two whole latencies in each iteration. Here such loops are
// unrolled, and the loads of all the copies start together.

namespace llvm {
class Function;
}

namespace cojvm::gpu {

/// Whether `group_loads` could gain anything, once this function is inlined.
bool has_loads_in_loops(llvm::Function& iteration);

/// Optimises the entry point's module, and then its inner loops that only read.
void group_loads(llvm::Function& entry);

}  // namespace cojvm::gpu
