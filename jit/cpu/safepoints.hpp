#pragma once

// Calls during which the collector knows a compiled frame's references exactly. Objects never move, so the code goes on
// using its registers, and only leaves a copy of each live reference in a slot behind its vm::Frame.

#include "jit/cpu/code.hpp"
#include "jit/frontend/emitter.hpp"

namespace cojvm::jit {

/// Replaces a call that has just been emitted by one that runs with the Frame linked, at `site`.
llvm::CallInst* make_safepoint(llvm::CallInst* call, llvm::Value* site);
/// The same for a rare call, for which the code around it pays nothing.
llvm::CallInst* make_cold_safepoint(llvm::CallInst* call, llvm::Value* site);

/// Gives the function its Frame, and links it around each safepoint. No pass may run afterwards.
void lower_safepoints(llvm::Function& function, Code& code);

}  // namespace cojvm::jit
