#pragma once

#include <sched.h>

#include <atomic>
#include <cstdint>

namespace cojvm::dsm {

/// Where this node runs, and on how much.
struct Topology {
  unsigned cluster_cores = 1;
  unsigned cores_on_host = 1;
  unsigned nodes_on_host = 1;
  unsigned rank_on_host = 0;
  /// The same on all nodes, and different from job to job.
  std::uint64_t job_seed = 0;
  /// Added to this host's monotonic clock, gives the first node's or a little less.
  std::int64_t clock_offset = 0;
  /// Added to the first node's monotonic clock, gives its system clock.
  std::int64_t clock_epoch = 0;
};

/// As if this node were alone on its host.
Topology single_node_topology();

/// Holds the calling thread, and those that it starts, to this node's share of the host's cores, if each node can have
/// one. The kernel likes to wake a thread on its waker's core, where one node would then wait for the other.
void keep_to_own_cores(const Topology& topology);
/// Undoes that for a thread whose work no other node waits for.
void use_any_core();

/// A thread that serves other nodes may displace a computing one as soon as it wakes.
enum class Duty : std::uint8_t { computing, serving };
void set_duty(Duty duty);

/// With several nodes: the threads that run Java code or the VM's, or are about to wake.
inline std::atomic<int> ready_threads{0};

/// For the calling thread.
cpu_set_t allowed_cores();

}  // namespace cojvm::dsm
