#pragma once

// For `--stats`: which bytecode each machine instruction came from. LLVM carries only debug locations through its
// passes, so a site's position in Code::sites goes in as a line number, and comes back among MachineCode::marks.

#include "jit/cpu/code.hpp"

namespace cojvm::jit {

/// Adds loaded code to the VM's code map.
void map_sites(const Code& code);

}  // namespace cojvm::jit
