#pragma once

// Which hosts a job runs on. These functions throw UsageError.

#include <string>
#include <vector>

namespace cojvm::launcher {

/// Each host once, from words such as `a`, `user@a` or `a:4`. Open MPI's slots are about processes per core, and are
/// ignored, because a node uses all its host's cores.
std::vector<std::string> parse_hosts(const std::vector<std::string>& words);
/// The same from a host file, where a host may be followed by settings such as `slots=4`.
std::vector<std::string> read_host_file(const std::string& path);

/// Moves the launcher's own host to the front: the first node takes over the launcher's streams.
void put_this_host_first(std::vector<std::string>& hosts);

/// The size of the Slurm allocation that the launcher runs in, or zero.
unsigned allocated_hosts();

}  // namespace cojvm::launcher
