#include "dsm/wire_up.hpp"

#include <mpi.h>

#include <algorithm>
#include <numeric>

#include "dsm/cluster_clock.hpp"

namespace cojvm::dsm {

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

Survey WireUp::survey() const {
  const Surroundings own = own_surroundings();
  base::WireWriter own_report;
  own_report.put_text(own.kernel).put(own.cores).put(own.quota.cores).put(own.quota.group).put_text(own.gpus);
  std::vector<Surroundings> nodes;
  for (const base::Bytes& report : gather(own_report.view())) {
    base::WireReader in(report);
    nodes.push_back({.kernel = std::string(in.get_text()),
                     .cores = in.get<cpu_set_t>(),
                     .quota = {in.get<unsigned>(), in.get<std::uint64_t>()},
                     .gpus = std::string(in.get_text())});
  }
  Survey survey = share_out(nodes, raw(self_));

  const unsigned nodes_on_kernel = std::ranges::count(nodes, own.kernel, &Surroundings::kernel);
  survey.reservable_bytes = UINT64_MAX;
  for (const base::Bytes& report : gather(base::WireWriter().put(base::reservable_bytes(nodes_on_kernel)).view())) {
    survey.reservable_bytes = std::min(survey.reservable_bytes, base::WireReader(report).get<std::uint64_t>());
  }

  std::array<std::int64_t, 2> first_clocks{system_nanoseconds(), monotonic_nanoseconds()};
  MPI_Bcast(first_clocks.data(), first_clocks.size(), MPI_INT64_T, raw(kFirstNode), MPI_COMM_WORLD);
  const auto [date, time] = first_clocks;
  survey.topology.clock_epoch = date - time;
  survey.topology.job_seed = time / 1000;
  if (nodes.front().kernel != own.kernel) survey.topology.clock_offset = time - monotonic_nanoseconds();
  return survey;
}

JobSecret WireUp::agree_on_secret() const {
  JobSecret secret = JobSecret::generate();
  MPI_Bcast(&secret, sizeof(secret), MPI_BYTE, raw(kFirstNode), MPI_COMM_WORLD);
  return secret;
}

}  // namespace cojvm::dsm
