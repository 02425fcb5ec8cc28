#include "vm/runtime/placement/travel.hpp"

namespace cojvm::vm {

Belongings depart(JavaThread& thread, NodeId destination) {
  thread.itinerary.has_moved = true;
  thread.set_whereabouts(destination);
  return {thread.take_permit() ? 1 : 0, thread.tallies.totals()};
}

void settle(JavaThread& thread, const Belongings& belongings) {
  if (belongings.has_permit != 0) thread.unpark();
  thread.tallies.continue_from(belongings.waits);
}

std::optional<std::vector<PackedLocation>> list_activations(const JavaThread& thread) {
  constexpr std::size_t kMostActivations = 2000;
  std::vector<PackedLocation> stack;
  walk_stack(thread, [&](const Method& method, std::uint32_t bci) {
    stack.push_back(PackedLocation::of(method, bci));
    return stack.size() <= kMostActivations;
  });
  if (stack.size() > kMostActivations) return std::nullopt;
  return stack;
}

std::vector<CodeSite> unpack_activations(std::span<const PackedLocation> locations) {
  std::vector<CodeSite> sites;
  sites.reserve(locations.size());
  for (const PackedLocation& location : locations) sites.push_back({&location.method(), location.bci, nullptr});
  return sites;
}

}  // namespace cojvm::vm
