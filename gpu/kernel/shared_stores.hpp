#pragma once

#include "gpu/kernel/outline.hpp"

namespace cojvm::gpu {

/// Marks an instruction with the line of the nest's method that it comes from.
void note_line(llvm::Instruction& instruction, int line);
/// Negative if it is unknown.
int line_of(const llvm::Instruction& instruction);

/// The stores to the heap whose address can be seen not to depend on the iteration, and whose order matters. It looks
/// at the code as the front end wrote it: an optimiser turns `if (i == 0) a[i] = 0` into a store to a fixed place.
std::vector<SharedStore> find_shared_stores(llvm::Function& iteration);

}  // namespace cojvm::gpu
