#pragma once

// What moves and errands share: a thread's Java code goes on with its carrier on another node, and comes back.

#include <optional>

#include "vm/runtime/stack_walk.hpp"

namespace cojvm::vm {

/// What follows a thread from carrier to carrier.
struct Belongings {
  std::int64_t has_permit;
  WaitTallies::Totals waits;
};

/// Just before the letter is sent.
Belongings depart(JavaThread& thread, NodeId destination);
void settle(JavaThread& thread, const Belongings& belongings);

/// The thread's activations, innermost first. Empty if they are too many to send with each letter.
std::optional<std::vector<PackedLocation>> list_activations(const JavaThread& thread);
/// For an Arrival. It may fetch classes.
std::vector<CodeSite> unpack_activations(std::span<const PackedLocation> locations);

}  // namespace cojvm::vm
