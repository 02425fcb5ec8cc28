#include "dsm/topology.hpp"

#include <linux/sched.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <optional>
#include <utility>

#include "base/host_limits.hpp"
#include "dsm/patience.hpp"

namespace cojvm::dsm {
namespace {

const cpu_set_t kCoresAtStart = allowed_cores();

const int kNiceAtStart = getpriority(PRIO_PROCESS, 0);

/// For the calling thread. A slice of zero is the usual one. Threads and processes that it starts get no raised
/// priority.
bool set_scheduling(int nice, std::uint64_t slice_nanoseconds) {
  struct {
    std::uint32_t size, policy;
    std::uint64_t flags;
    std::int32_t nice;
    std::uint32_t priority;
    std::uint64_t runtime, deadline, period;
  } attributes{};  // The kernel's sched_attr, which the C library lacks.
  if (syscall(SYS_sched_getattr, 0, &attributes, sizeof(attributes), 0) != 0) return false;
  attributes.flags |= SCHED_FLAG_RESET_ON_FORK;
  attributes.nice = nice;
  attributes.runtime = slice_nanoseconds;
  return syscall(SYS_sched_setattr, 0, &attributes, 0) == 0;
}

}  // namespace

cpu_set_t allowed_cores() {
  cpu_set_t cores;
  CPU_ZERO(&cores);
  sched_getaffinity(0, sizeof(cores), &cores);
  return cores;
}

Topology single_node_topology() {
  static const std::optional<base::CpuQuota> kQuota = base::cpu_quota();
  const unsigned cores = std::max(CPU_COUNT(&kCoresAtStart), 1);
  return {.cluster_cores = kQuota ? std::min(cores, kQuota->cores) : cores};
}

void keep_to_own_cores(const Topology& topology) {
  cpu_set_t cores = allowed_cores();
  const auto count = static_cast<unsigned>(CPU_COUNT(&cores));
  // Fewer than the host has means that a scheduler has shared them out already.
  if (count < topology.cores_on_host || count < topology.nodes_on_host) return;
  // The first node is the busiest, and those of two jobs should not always meet.
  const unsigned share = (topology.rank_on_host + topology.job_seed) % topology.nodes_on_host;
  for (unsigned core = 0, seen = 0; core < CPU_SETSIZE; ++core) {
    if (CPU_ISSET(core, &cores) && seen++ * topology.nodes_on_host / count != share) CPU_CLR(core, &cores);
  }
  sched_setaffinity(0, sizeof(cores), &cores);
}

// A short time slice lets a thread displace another, from Linux 6.12 on, but not just after it has had a turn. Then it
// waits for the end of the other's slice, unless it has a much higher priority, which needs a privilege.
void set_duty(Duty duty) {
  constexpr std::uint64_t kShortestSliceNanoseconds = 100'000;
  constexpr int kServingAdvantage = 20, kLowestNice = -20;
  const int serving_nice = std::max(kNiceAtStart - kServingAdvantage, kLowestNice);
  static const bool kMayRaisePriority = serving_nice < kNiceAtStart && set_scheduling(serving_nice, 0);
  thread_local std::optional<Duty> present;
  if (std::exchange(present, duty) == duty) return;
  const bool serves = duty == Duty::serving;
  allow_patience(!serves);
  if (!kMayRaisePriority) {
    set_scheduling(kNiceAtStart, serves ? kShortestSliceNanoseconds : 2 * kShortestSliceNanoseconds);
  } else if (serves) {
    set_scheduling(serving_nice, kShortestSliceNanoseconds);
  } else {
    set_scheduling(kNiceAtStart, 0);
  }
}

void use_any_core() { sched_setaffinity(0, sizeof(kCoresAtStart), &kCoresAtStart); }

}  // namespace cojvm::dsm
