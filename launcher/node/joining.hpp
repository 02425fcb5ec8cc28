#pragma once

// How a node takes the run over from cojvm-launch.

#include "base/options.hpp"

namespace cojvm::launcher {

/// Under mpirun. Stops the job if this node's build or JDK is not the first node's.
base::Options join_job(std::string_view socket_name);
base::Options run_alone(int handover_file);

}  // namespace cojvm::launcher
