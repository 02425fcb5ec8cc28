#include "dsm/topology.hpp"

#include <algorithm>

namespace cojvm::dsm {
namespace {

const cpu_set_t kCoresAtStart = allowed_cores();

}  // namespace

cpu_set_t allowed_cores() {
  cpu_set_t cores;
  CPU_ZERO(&cores);
  sched_getaffinity(0, sizeof(cores), &cores);
  return cores;
}

Topology single_node_topology() {
  return {.cluster_cores = static_cast<unsigned>(std::max(CPU_COUNT(&kCoresAtStart), 1))};
}

void keep_to_own_cores(const Topology& topology) {
  cpu_set_t cores = allowed_cores();
  const auto count = static_cast<unsigned>(CPU_COUNT(&cores));
  // Fewer than the host has means that a scheduler has shared them out already.
  if (count != topology.cores_on_host || count < topology.nodes_on_host) return;
  // The first node is the busiest, and those of two jobs should not always meet.
  const unsigned share = (topology.rank_on_host + topology.job_seed) % topology.nodes_on_host;
  for (unsigned core = 0, seen = 0; core < CPU_SETSIZE; ++core) {
    if (CPU_ISSET(core, &cores) && seen++ * topology.nodes_on_host / count != share) CPU_CLR(core, &cores);
  }
  sched_setaffinity(0, sizeof(cores), &cores);
}

void use_any_core() { sched_setaffinity(0, sizeof(kCoresAtStart), &kCoresAtStart); }

}  // namespace cojvm::dsm
