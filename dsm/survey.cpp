#include "dsm/survey.hpp"

#include <algorithm>
#include <cstdlib>
#include <fstream>
#include <map>
#include <numeric>
#include <set>
#include <vector>

namespace cojvm::dsm {
namespace {

unsigned cores_of_this_node = 1;

// Nodes with the same boot id share a clock, whatever their host names.
std::string kernel_identity() {
  std::string identity;
  std::ifstream("/proc/sys/kernel/random/boot_id") >> identity;
  return identity;
}

/// Without starting the driver, which takes long. A container has device files only for its own GPUs.
std::string visible_gpus() {
  const char* chosen = std::getenv("CUDA_VISIBLE_DEVICES");
  std::set<std::string> files;
  std::error_code ignored;
  for (const auto& entry : std::filesystem::directory_iterator("/dev", ignored)) {
    const std::string name = entry.path().filename();
    if (name.starts_with("nvidia") && std::isdigit(name.back()) != 0) files.insert(name);
  }
  return std::accumulate(files.begin(), files.end(), std::string(chosen != nullptr ? chosen : "all"));
}

bool compete_for_cores(const Surroundings& first, const Surroundings& second) {
  cpu_set_t common;
  CPU_AND(&common, &first.cores, &second.cores);
  const bool share_quota = first.quota.cores != 0 && second.quota.cores != 0 && first.quota.group == second.quota.group;
  return first.kernel == second.kernel && (CPU_COUNT(&common) != 0 || share_quota);
}

/// A label for each node, which is the same for nodes that compete, directly or through others.
std::vector<std::size_t> label_rivals(std::span<const Surroundings> nodes) {
  std::vector<std::size_t> labels(nodes.size());
  std::iota(labels.begin(), labels.end(), 0);
  for (std::size_t node = 0; node < nodes.size(); ++node) {
    for (std::size_t earlier = 0; earlier < node; ++earlier) {
      if (!compete_for_cores(nodes[node], nodes[earlier])) continue;
      const std::size_t old_label = labels[node];
      const std::size_t new_label = labels[earlier];
      std::ranges::replace(labels, old_label, new_label);
    }
  }
  return labels;
}

/// Nodes that compete for cores.
class Rivals {
 public:
  void add(const Surroundings& node) {
    ++count_;
    CPU_OR(&cores_, &cores_, &node.cores);
    quotas_[node.quota.group] = node.quota.cores != 0 ? node.quota.cores : CPU_SETSIZE;
  }

  unsigned count() const { return count_; }
  unsigned cores() const {
    unsigned allowed = 0;
    for (const auto& [group, cores] : quotas_) allowed += cores;
    return std::min<unsigned>(CPU_COUNT(&cores_), allowed);
  }

 private:
  unsigned count_ = 0;
  cpu_set_t cores_{};
  std::map<std::uint64_t, unsigned> quotas_;
};

}  // namespace

Surroundings own_surroundings() {
  return {kernel_identity(), allowed_cores(), base::cpu_quota().value_or(base::CpuQuota{}), visible_gpus()};
}

Survey share_out(std::span<const Surroundings> nodes, std::size_t self) {
  Survey survey{.topology = {.cluster_cores = 0}, .nodes_on_gpus = 0};
  const std::vector<std::size_t> labels = label_rivals(nodes);
  std::map<std::size_t, Rivals> groups;
  for (std::size_t node = 0; node < nodes.size(); ++node) {
    if (node == self) {
      survey.topology.rank_on_host = groups[labels[node]].count();
      survey.rank_on_gpus = survey.nodes_on_gpus;
    }
    groups[labels[node]].add(nodes[node]);
    if (nodes[node].kernel == nodes[self].kernel && nodes[node].gpus == nodes[self].gpus) ++survey.nodes_on_gpus;
  }
  survey.topology.cores_on_host = groups[labels[self]].cores();
  survey.topology.nodes_on_host = groups[labels[self]].count();
  for (const auto& [label, group] : groups) survey.topology.cluster_cores += std::max(group.cores(), group.count());
  return survey;
}

Survey survey_single_node() {
  return {.topology = single_node_topology(), .reservable_bytes = base::reservable_bytes(1)};
}

void settle_on_cores(const Topology& topology) {
  const unsigned alone = single_node_topology().cluster_cores;
  const unsigned share = topology.nodes_on_host == 1 ? alone : topology.cores_on_host / topology.nodes_on_host;
  cores_of_this_node = std::clamp(share, 1U, alone);
  keep_to_own_cores(topology);
}

unsigned own_cores() { return cores_of_this_node; }

}  // namespace cojvm::dsm
