#pragma once

#include "gpu/kernel/outline.hpp"

namespace cojvm::gpu {

/// Marks a store with the line of the nest's method that makes it.
void note_line(llvm::StoreInst& store, int line);

/// The stores to the heap whose address can be seen not to depend on the iteration, and whose order matters. It looks
/// at the code as the front end wrote it: an optimiser turns `if (i == 0) a[i] = 0` into a store to a fixed place.
std::vector<SharedStore> find_shared_stores(llvm::Function& iteration);

}  // namespace cojvm::gpu
