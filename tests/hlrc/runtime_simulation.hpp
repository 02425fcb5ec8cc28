#pragma once

#include <array>
#include <optional>
#include <string>

#include "base/ids.hpp"

namespace cojvm::test {

/// A deliberate fault in the world under the monitors and the heap, which the checks have to notice.
enum class Defect : std::uint8_t {
  none,
  /// A monitor's token arrives without an acquire.
  plain_monitor_grant,
  /// Some notifications never reach the waiter's node.
  lost_notification,
  /// The token for volatile accesses arrives without an acquire.
  plain_volatile_grant,
  /// A barrier's manager does not acquire the arrivals.
  barrier_without_acquire,
  /// Addresses that leave in pages and diffs do not count as escaped.
  unnoted_pages,
  /// Addresses that leave in messages do not count as escaped.
  unnoted_messages,
  /// Addresses in other nodes' pages that are at home here do not count as escaped.
  unnoted_guests,
  /// A collection of the cluster starts to mark while nodes still hold unsent writes.
  plain_collection_rounds,
  /// Storing a reference dirties no card.
  no_cards,
  /// A home stores the whole slot when a narrow field has changed.
  no_slot_split,
  /// A home stores only the half of a long that has changed.
  every_slot_split,
  /// A page that moves is said to have no split slots.
  blank_split_maps,
};

/// What a run got round to.
enum class Tally : std::uint8_t {
  step,
  monitor_entry,
  wait_notified,
  wait_timed_out,
  wait_interrupted,
  volatile_access,
  barrier_action,
  timed_barrier_passed,
  timed_barrier_broken,
  letter_received,
  foreign_object_checked,
  young_collection,
  node_collection,
  cluster_collection,
  escape_while_marking,
  weak_reference_cleared,
  guest_sent_home,
  home_moved,
};
using Tallies = std::array<std::uint64_t, raw(Tally::home_moved) + 1>;

struct RuntimeOutcome {
  /// What a check said, be it the simulation's or the runtime's own.
  std::optional<std::string> violation;
  Tallies tallies{};
};

/// Runs a random program on the real threads, heap and monitors, over the real page protocol and record of escapes. The
/// nodes, the threads, the delays and the interleaving all follow from the seed.
RuntimeOutcome simulate_runtime(std::uint64_t seed, Defect defect = Defect::none);

}  // namespace cojvm::test
