#pragma once

// A kernel's side of the additions to reals that have no bins. It only notes them; see gpu/ordered_additions.hpp.

#include "gpu/kernel/updates.hpp"

namespace cojvm::gpu {

/// Nothing that an iteration does after such an addition may use its place. Adds to the kernel's hazards what only a
/// launch can tell. Throws jit::Refusal.
void guard_real_additions(std::span<const Update> updates, const Outline& outline, Kernel& kernel);

/// Until this is called, they are atomic instructions.
void note_real_additions(llvm::Function& iteration, bool is_for_device);

}  // namespace cojvm::gpu
