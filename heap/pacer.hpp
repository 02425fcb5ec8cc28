#pragma once

#include <cstdint>

#include "base/options.hpp"

namespace cojvm::heap {

/// What a collection takes in. A node does the first two alone.
enum class Scope : std::uint8_t { young_objects, node, cluster };

/// Decides when a node wants a collection, and of what. It goes by sizes alone, so a program's memory depends neither
/// on timing nor on how long it runs.
///
/// After all its objects have been collected, the node may grow by a headroom. Young collections reuse a part of that
/// again and again, until their survivors have filled most of it. Where young objects lie among old ones, they dirty
/// those ones' cards, and a small heap is then cheaper to collect whole. Young collections pause while that is so.
class Pacer {
 public:
  struct YoungCollection {
    std::uint64_t allocated_bytes;
    std::uint64_t own_live_bytes;
    /// What it did besides marking the survivors, as bytes that would take as long to mark.
    std::uint64_t root_effort;
    /// The part of that which went to dirty cards.
    std::uint64_t card_bytes = 0;
  };

  explicit Pacer(const base::Options& options);

  /// How much the node may allocate after a collection, and which is due then.
  std::uint64_t allowance() const { return allowance_; }
  Scope next_scope() const { return next_scope_; }
  /// How much more memory the node may come to use before all its objects are collected.
  std::uint64_t room() const;
  bool may_collect_alone() const;

  /// Free memory that only a collection of the cluster makes usable again. Comes before the next two.
  void note_idle_bytes(std::uint64_t bytes) { idle_bytes_ = bytes; }
  void on_young_collected(const YoungCollection& collection);
  void on_node_collected(std::uint64_t own_live_bytes);
  void on_cluster_collected(std::uint64_t own_live_bytes, std::uint64_t cluster_live_bytes);

  /// Old garbage counts as live.
  std::uint64_t own_live_bytes() const { return own_live_bytes_; }
  /// As far as this node knows.
  std::uint64_t cluster_live_bytes() const { return others_live_bytes_ + own_live_bytes_; }

 private:
  std::uint64_t headroom_for(std::uint64_t live_bytes) const;
  std::uint64_t headroom() const;
  std::uint64_t share_of_room() const;
  bool has_room_of_its_own() const;
  /// What the node's own collections have left beyond the last one of the cluster.
  std::uint64_t unreclaimed_bytes() const;
  std::uint64_t promoted_bytes() const { return own_live_bytes_ - settled_bytes_ + unreclaimed_bytes(); }
  void settle(std::uint64_t own_live_bytes);
  /// `surviving_part` is that of the young objects, as it was last seen.
  void plan(std::uint64_t young_effort, double surviving_part);

  unsigned nodes_;
  std::uint64_t max_bytes_;
  std::uint64_t initial_bytes_;
  bool collects_often_;
  std::uint64_t own_live_bytes_ = 0;
  std::uint64_t others_live_bytes_ = 0;
  std::uint64_t settled_bytes_ = 0;  // Own, after the last collection that was not young.
  std::uint64_t idle_bytes_ = 0;
  std::uint64_t most_young_bytes_ = 0;
  std::uint64_t effort_since_growth_ = 0;  // Of that.
  std::uint64_t allocated_since_settled_ = 0;
  std::uint64_t truly_live_bytes_ = 0;       // Own, after the last collection of the cluster.
  std::uint64_t allocated_alone_bytes_ = 0;  // Since then.
  unsigned pause_ = 0;  // In collections: how long young ones last paused, and how much of that is left.
  unsigned pause_left_ = 0;
  std::uint64_t allowance_ = 0;
  Scope next_scope_ = Scope::cluster;
};

}  // namespace cojvm::heap
