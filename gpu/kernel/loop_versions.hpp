#pragma once

// A loop with a check in it cannot be vectorised. The JIT makes such checks before the loop, and leaves the rest to the
// interpreter if one fails. A kernel has no interpreter, so it keeps a copy of the loop with the checks for that.

namespace llvm {
class Function;
}

namespace cojvm::gpu {

/// Inlines the iteration into a core's entry point, and gives each innermost loop a version without the checks that
/// can be made beforehand. The loads of rows and lengths leave that version too.
void version_loops(llvm::Function& entry);

}  // namespace cojvm::gpu
