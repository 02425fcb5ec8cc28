#pragma once

// Recognises how an iteration updates its accumulators.

#include "gpu/kernel/outline.hpp"
#include "gpu/kernel/plan.hpp"

namespace llvm {
class DominatorTree;
}

namespace cojvm::gpu {

std::optional<Reduction::Op> reduction_op(const llvm::Instruction& instruction);

/// Makes accumulators of the fields and elements that all iterations update.
void gather_places(const Plan& plan, Outline& outline, Kernel& kernel);

/// Turns the accumulators' variables into values, and finds their operations. All that is made from an accumulator must
/// flow back into it; those values are returned. Throws jit::Refusal, or Retry without a place that is no reduction.
std::set<const llvm::Value*> find_reductions(const Nest& nest, Plan& plan, Outline& outline, Kernel& kernel,
                                             llvm::DominatorTree& dominators);

}  // namespace cojvm::gpu
