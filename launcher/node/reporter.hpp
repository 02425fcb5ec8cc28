#pragma once

#include "launcher/report.hpp"

namespace cojvm::launcher {

/// Under mpirun, before the standard output is replaced. From then on `base::fatal` leaves its message to the launcher,
/// which prints only the job's first.
void start_reporting(NodeId self);

/// Does nothing on a single node.
void send_report(const Report& report);
/// Waits for the launcher to end the job, and ends this node if that does not happen.
[[noreturn]] void report_failure(NodeId culprit, std::string text);

std::string host_name();

}  // namespace cojvm::launcher
