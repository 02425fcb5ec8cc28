#pragma once

// Recognises how an iteration updates a @Reduce value.

#include <llvm/IR/Instructions.h>

#include <optional>
#include <set>

#include "gpu/kernel/reduction.hpp"

namespace cojvm::gpu {

std::optional<Reduction::Op> reduction_op(const llvm::Instruction& instruction);

/// All that is made from the accumulator must flow back into it, through one kind of operation; else this throws
/// jit::Refusal. Adds those values to `accumulating`.
Reduction::Op find_reduction(const llvm::LoadInst* initial, std::set<const llvm::Value*>& accumulating);

}  // namespace cojvm::gpu
