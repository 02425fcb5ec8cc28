#pragma once

// For `--stats`: which bytecode each machine instruction came from. LLVM carries only debug locations through its
// passes, so a site's position in Code::sites goes in as a line number, and comes back in the object's line table.

#include <llvm/Support/MemoryBufferRef.h>

#include <deque>

#include "vm/runtime/java_thread.hpp"

namespace cojvm::jit {

/// Adds the one function of an object file, which has been loaded at `entry`, to the VM's code map.
void map_sites(llvm::MemoryBufferRef object_file, const void* entry, const std::deque<vm::CodeSite>& sites);

}  // namespace cojvm::jit
