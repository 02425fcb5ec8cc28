#pragma once

// Optimisations that rest on what only Java guarantees.

#include <llvm/IR/Function.h>

namespace cojvm::jit {

/// Metadata on the branch before a loop whose second way is a cold exit to the loop's header.
inline constexpr const char* kLoopEntry = "cojvm.loop_entry";
/// Metadata on a branch of the program's own whose cold exit stands for code that throws. It is a check in all but
/// name.
inline constexpr const char* kThrowingTest = "cojvm.throwing_test";

bool is_cold_exit(const llvm::BasicBlock& block);

/// Moves the checks that a loop's every iteration makes to its entry, and takes the polls out of short inner loops.
/// Must run before any pass that merges blocks or rewrites conditions: it has to recognise the front end's checks.
void hoist_checks(llvm::Function& function);

/// Puts the objects that never leave the function, except at cold exits, on the stack, where they need no
/// locks. Returns whether there were any. With `any_index`, arrays count even if they are indexed by variables.
bool allocate_on_stack(llvm::Function& function, bool any_index);

}  // namespace cojvm::jit
