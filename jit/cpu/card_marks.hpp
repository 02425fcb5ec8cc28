#pragma once

#include <llvm/IR/Function.h>

namespace cojvm::jit {

/// Adds the barrier of heap/cards.hpp to every store of a reference in the heap. That is any store of pointers, other
/// than to the stack, to the thread or to a constant address outside the heap. So no part of the translator can forget
/// one. It comes after the optimiser, which might part a store from its barrier, and before placeholders are lowered.
void insert_card_marks(llvm::Function& function);

}  // namespace cojvm::jit
