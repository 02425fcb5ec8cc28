#pragma once

#include "launcher/report.hpp"

namespace cojvm::launcher {

/// Under mpirun, before the standard output is replaced. From then on `base::fatal` leaves its message to the launcher,
/// which prints only the job's first; and a thread shows the launcher that this node is alive.
void start_reporting(NodeId self);

/// Ends that thread, as the nodes now watch each other. Does nothing on a single node.
void report_start();
/// Waits for the launcher to end the job, and ends this node if that does not happen.
[[noreturn]] void report_failure(NodeId culprit, std::string text);

}  // namespace cojvm::launcher
