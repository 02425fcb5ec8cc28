#pragma once

// A thread moves by sending its innermost activation, at a loop's header, to its carrier on another node. The callers
// wait where they are, and each follows in the same way once it runs again. An activation that moves on, or back, first
// returns to the node that sent it, so no chain of waiting carriers grows longer than the Java stack.

#include <optional>

#include "vm/runtime/java_thread.hpp"

namespace cojvm::vm {

/// For a thread that `wants_to_move`: whether nothing holds it on its node. No safepoint.
bool is_free_to_move(JavaThread& thread) noexcept;

/// Takes the thread's top frame, whose position is saved. Returns its result, or leaves an exception pending; or gives
/// nothing, and the frame goes on here from the position that it now has.
std::optional<Value> move_activation(JavaThread& thread, InterpretedFrame& frame) noexcept;

}  // namespace cojvm::vm
