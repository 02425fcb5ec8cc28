#pragma once

#include "base/ids.hpp"

namespace cojvm::launcher {

/// Reports to the launcher, on `report_stream`, the signals for the program that reach this node's daemon, and those
/// that reach this node unless it is the first. See launcher/job_signals.hpp.
void relay_signals(NodeId self, int report_stream);

}  // namespace cojvm::launcher
