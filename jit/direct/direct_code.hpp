#pragma once

// A code generator for the front end's IR that takes a small part of the time of LLVM's. It keeps the instructions in
// their order, folds addresses and comparisons into their users, and gives each value one home for life.

#include <llvm/IR/Function.h>

#include "jit/cpu/code.hpp"
#include "jit/machine_code.hpp"

namespace cojvm::jit {

/// For a function whose placeholders and safepoints are lowered. It tells the function's exits where their values lie.
/// Throws Refusal, having changed nothing, for what only LLVM has instructions for.
MachineCode generate_directly(llvm::Function& function);

}  // namespace cojvm::jit
