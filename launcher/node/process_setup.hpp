#pragma once

namespace cojvm::launcher {

/// Makes the process fit to be a node, whatever limits and signal mask it has inherited. Call before any thread starts.
void set_up_process();

}  // namespace cojvm::launcher
