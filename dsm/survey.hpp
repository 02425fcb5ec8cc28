#pragma once

// What the nodes share. Containers on one kernel may or may not share its cores and its GPUs, so neither host names
// nor kernels tell: nodes share what they can all reach.

#include <span>
#include <string>

#include "base/host_limits.hpp"
#include "dsm/topology.hpp"

namespace cojvm::dsm {

/// What a node tells the others of its place.
struct Surroundings {
  std::string kernel;
  cpu_set_t cores{};
  base::CpuQuota quota;  ///< Of zero cores, if there is none.
  std::string gpus;      ///< Equal on one kernel for nodes that see the same ones.
};

Surroundings own_surroundings();

struct Survey {
  /// Its "host" is the nodes that compete with this one for cores.
  Topology topology;
  /// The nodes that see the same GPUs, and this node's position among them.
  unsigned nodes_on_gpus = 1;
  unsigned rank_on_gpus = 0;
  /// Of the node that can reserve the least address space, as all must lay the heap out alike.
  std::uint64_t reservable_bytes = 0;
};

/// Fills in the cores and the GPUs.
Survey share_out(std::span<const Surroundings> nodes, std::size_t self);
Survey survey_single_node();

/// Takes this node's share of the cores, for the process.
void settle_on_cores(const Topology& topology);
/// How many threads can compute at once on that share. At least one.
unsigned own_cores();

}  // namespace cojvm::dsm
