#pragma once

// What Slurm's variables say of the launcher's place.

namespace cojvm::launcher {

/// The hosts that a job may take: those of the allocation or, under srun, of the step. Zero outside Slurm.
unsigned allocated_hosts();

/// Throws UsageError if srun has started a launcher on each of several hosts. Each would wait for all the hosts.
void refuse_copies_by_srun();

}  // namespace cojvm::launcher
