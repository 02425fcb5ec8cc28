#pragma once

// In Java a read that races with a write gives a value that was written. In LLVM it is undefined, unless both are at
// least `unordered` atomics: a plain load may be repeated, and a plain access may be split, narrowed or made part of a
// memcpy. So accesses to the heap are unordered for every pass but the vectoriser, which leaves atomics alone. That
// one reads and writes each element once, and x86 does not tear the aligned elements of a vector.

#include <llvm/IR/Function.h>

namespace cojvm::jit {

/// Makes the plain scalar accesses to the heap unordered atomics.
void allow_races(llvm::Function& function);

/// Makes the unordered accesses plain again in innermost loops. `allow_races` must follow the vectoriser.
void expose_to_vectorizer(llvm::Function& function);

}  // namespace cojvm::jit
