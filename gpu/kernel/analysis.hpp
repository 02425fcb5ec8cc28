#pragma once

#include "gpu/kernel/outline.hpp"
#include "gpu/kernel/plan.hpp"

namespace cojvm::gpu {

/// Notes in the kernel's arguments and accesses where it starts to follow references.
void find_roots(const Outline& outline, Kernel& kernel);

/// Finds the nest's bounds, inductions and reductions, and the formulas for its accesses and checks. Rewrites the
/// function so that it runs the iteration that its parameters name, and adds its proven form to the module. Throws
/// jit::Refusal or Retry.
void analyze(const Nest& nest, Plan& plan, Outline& outline, Kernel& kernel);

}  // namespace cojvm::gpu
