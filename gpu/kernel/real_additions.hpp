#pragma once

// A kernel's side of the additions to reals that have no bins. See gpu/ordered_additions.hpp.

#include "gpu/kernel/updates.hpp"

namespace cojvm::gpu {

/// Nothing that an iteration does after such an addition may use its place. Adds to the kernel's hazards what only a
/// launch can tell. Throws jit::Refusal.
void guard_real_additions(std::span<const Update> updates, const Outline& outline, Kernel& kernel);

enum class Adding : std::uint8_t { at_once, by_notes_of_chunk, by_log_of_device };

/// Until this is called, they are atomic instructions.
void settle_real_additions(llvm::Function& iteration, Adding adding);

}  // namespace cojvm::gpu
