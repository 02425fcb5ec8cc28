#pragma once

#include <cstdint>

#include "base/options.hpp"

namespace cojvm::heap {

/// Decides when a node wants a collection, and whether it can do without the other nodes. It goes by sizes alone, so
/// a program's memory depends neither on timing nor on how long it runs.
class Pacer {
 public:
  explicit Pacer(const base::Options& options);

  /// How much the node may allocate after a collection.
  std::uint64_t allowance() const;
  bool may_collect_alone() const;

  void on_node_collected(std::uint64_t own_live_bytes);
  void on_cluster_collected(std::uint64_t own_live_bytes, std::uint64_t cluster_live_bytes);

  std::uint64_t own_live_bytes() const { return own_live_bytes_; }
  /// As far as this node knows.
  std::uint64_t cluster_live_bytes() const { return others_live_bytes_ + own_live_bytes_; }

 private:
  std::uint64_t allowance_for(std::uint64_t live_bytes) const;
  std::uint64_t share_of_room() const;
  bool has_room_of_its_own() const;

  unsigned nodes_;
  std::uint64_t max_bytes_;
  std::uint64_t initial_bytes_;
  bool collects_often_;
  std::uint64_t own_live_bytes_ = 0;
  std::uint64_t others_live_bytes_ = 0;
  std::uint64_t truly_live_bytes_ = 0;  // Own, after the last collection of the cluster.
  unsigned node_collections_ = 0;       // Since then.
};

}  // namespace cojvm::heap
