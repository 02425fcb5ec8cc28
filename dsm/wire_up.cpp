#include "dsm/wire_up.hpp"

#include <mpi.h>

#include <algorithm>
#include <fstream>
#include <map>
#include <numeric>

#include "dsm/cluster_clock.hpp"

namespace cojvm::dsm {
namespace {

// Nodes with the same boot id share cores and a clock, whatever their host names.
std::string kernel_identity() {
  std::string identity;
  std::ifstream("/proc/sys/kernel/random/boot_id") >> identity;
  return identity;
}

}  // namespace

WireUp::WireUp(unsigned nodes) : nodes_(nodes) {
  int initialized = 0;
  MPI_Initialized(&initialized);
  if (initialized == 0) MPI_Init(nullptr, nullptr);
  int rank = 0;
  int size = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  if (static_cast<unsigned>(size) != nodes) base::fatal("{} nodes were asked for, but mpirun started {}", nodes, size);
  self_ = static_cast<NodeId>(rank);
}

WireUp::~WireUp() { MPI_Finalize(); }

std::vector<base::Bytes> WireUp::gather(base::ByteView mine) const {
  const int size = static_cast<int>(mine.size());
  std::vector<int> sizes(nodes_);
  MPI_Allgather(&size, 1, MPI_INT, sizes.data(), 1, MPI_INT, MPI_COMM_WORLD);
  std::vector<int> offsets(nodes_);
  std::exclusive_scan(sizes.begin(), sizes.end(), offsets.begin(), 0);
  base::Bytes all(offsets.back() + sizes.back());
  MPI_Allgatherv(mine.data(), size, MPI_BYTE, all.data(), sizes.data(), offsets.data(), MPI_BYTE, MPI_COMM_WORLD);
  std::vector<base::Bytes> parts;
  parts.reserve(nodes_);
  for (unsigned node = 0; node < nodes_; ++node) {
    parts.emplace_back(all.begin() + offsets[node], all.begin() + offsets[node] + sizes[node]);
  }
  return parts;
}

Topology WireUp::topology() const {
  struct Host {
    cpu_set_t cores{};
    unsigned nodes = 0;
  };
  const std::string own_kernel = kernel_identity();
  base::WireWriter own_report;
  own_report.put_text(own_kernel).put(allowed_cores()).put(system_nanoseconds()).put(monotonic_nanoseconds());
  const std::vector<base::Bytes> reports = gather(own_report.view());

  Topology topology{.cluster_cores = 0};
  std::map<std::string_view, Host> hosts;
  for (unsigned node = 0; node < nodes_; ++node) {
    base::WireReader in(reports[node]);
    const std::string_view kernel = in.get_text();
    const auto cores = in.get<cpu_set_t>();
    Host& host = hosts[kernel];
    if (node == raw(self_)) topology.rank_on_host = host.nodes;
    const auto date = in.get<std::int64_t>();
    const auto time = in.get<std::int64_t>();
    if (node == 0) topology.clock_epoch = date - time;
    if (node == 0) topology.job_seed = time / 1000;
    if (node == 0 && kernel != own_kernel) topology.clock_offset = time - monotonic_nanoseconds();
    CPU_OR(&host.cores, &host.cores, &cores);
    ++host.nodes;
  }
  topology.cores_on_host = CPU_COUNT(&hosts[own_kernel].cores);
  topology.nodes_on_host = hosts[own_kernel].nodes;
  for (const auto& [kernel, host] : hosts)
    topology.cluster_cores += std::max<unsigned>(CPU_COUNT(&host.cores), host.nodes);
  return topology;
}

}  // namespace cojvm::dsm
