#pragma once

#include "jit/frontend/emitter.hpp"

namespace cojvm::jit {

/// `for_later` leaves the first-level cache alone.
enum class Prefetch : std::uint8_t { for_reading, for_writing, for_later };

void emit_prefetch(Emitter& ir, llvm::Value* place, Prefetch purpose);

/// Prefetches ahead of the inner loops that the profile shows to walk far, and of stores through a table of cursors.
/// Must run after vectorising and unrolling, which a prefetch would prevent.
void insert_prefetches(llvm::Function& function);

}  // namespace cojvm::jit
