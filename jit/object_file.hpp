#pragma once

#include <llvm/Support/MemoryBufferRef.h>

#include "jit/machine_code.hpp"

namespace cojvm::jit {

/// Lays out an ELF object of position-independent code, whose one exported function must come first in it. A line
/// number in its debug information is one more than the number of a site.
MachineCode read_object_file(llvm::MemoryBufferRef file);

}  // namespace cojvm::jit
