#pragma once

#include "launcher/command_line.hpp"

namespace cojvm::launcher {

/// Runs the nodes through mpirun and returns the program's exit status, or explains why there is none.
/// `prefix` holds CoJVM's bin/ and lib/, and `handover_file` the Handover.
int run_job(const Command& command, const std::filesystem::path& prefix, int handover_file);

}  // namespace cojvm::launcher
