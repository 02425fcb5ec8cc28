#include "launcher/slurm.hpp"

#include <fmt/core.h>

#include <cstdlib>

#include "launcher/command_line.hpp"

namespace cojvm::launcher {
namespace {

/// Those from here on are the batch script's, or salloc's shell's.
constexpr unsigned long kFirstSpecialStep = 0xffff'fff0;

bool is_set(const char* name) { return std::getenv(name) != nullptr; }
unsigned long number_in(const char* name) { return is_set(name) ? std::strtoul(std::getenv(name), nullptr, 10) : 0; }

/// The shell of `srun --pty` is a task too, but there the user types the command, once.
bool is_task_of_srun() {
  return is_set("SLURM_STEP_NUM_NODES") && number_in("SLURM_STEP_ID") < kFirstSpecialStep && !is_set("SLURM_PTY_PORT");
}

}  // namespace

unsigned allocated_hosts() {
  if (!is_set("SLURM_JOBID")) return 0;
  return number_in(is_task_of_srun() ? "SLURM_STEP_NUM_NODES" : "SLURM_JOB_NUM_NODES");
}

void refuse_copies_by_srun() {
  if (!is_task_of_srun()) return;
  throw UsageError(fmt::format(
      "srun has started cojvm-launch on {0} hosts, but it must run once, and starts the other nodes itself. Use\n"
      "  sbatch --nodes {0} --wrap 'exec cojvm-launch ...'\n"
      "or, for a separate run in each task, cojvm-launch -n 1",
      allocated_hosts()));
}

}  // namespace cojvm::launcher
