#pragma once

#include <llvm/ADT/MapVector.h>
#include <llvm/IR/Instructions.h>

namespace cojvm::jit {

using CallsByReference = llvm::MapVector<llvm::Instruction*, llvm::SmallVector<llvm::CallInst*, 4>>;

/// For each value that may be a reference, those of `calls` after which it is still needed. An address computed from a
/// reference may lie outside the object, so it counts as a use of the reference; that may add phis to the function.
CallsByReference find_live_references(llvm::Function& function, llvm::ArrayRef<llvm::CallInst*> calls);

}  // namespace cojvm::jit
