#pragma once

#include <vector>

#include "base/ids.hpp"
#include "base/wire.hpp"

namespace cojvm::dsm {

/// Where this node runs, and on how much.
struct Topology {
  unsigned cluster_cores = 1;
  unsigned nodes_on_host = 1;
  unsigned rank_on_host = 0;
  /// Added to this host's monotonic clock, gives the first node's or a little less.
  std::int64_t clock_offset = 0;
};

Topology single_node_topology();

/// The Open MPI job, which lives only until the nodes know each other's addresses.
class WireUp {
 public:
  /// Initialises MPI unless the program has done so.
  explicit WireUp(unsigned nodes);
  ~WireUp();
  WireUp(const WireUp&) = delete;
  WireUp& operator=(const WireUp&) = delete;

  NodeId self() const { return self_; }
  /// Collective: every node's contribution, by node.
  std::vector<base::Bytes> gather(base::ByteView mine) const;
  /// Collective.
  Topology topology() const;

 private:
  unsigned nodes_;
  NodeId self_{};
};

}  // namespace cojvm::dsm
