#pragma once

#include "launcher/command_line.hpp"

namespace cojvm::launcher {

/// Runs the nodes through mpirun and returns the program's exit status. When it returns, no node is left.
/// `handover_file` holds the Handover.
int run_job(const Command& command, const std::filesystem::path& node_program, int handover_file);

}  // namespace cojvm::launcher
