#pragma once

#include "vm/runtime/java_thread.hpp"

namespace cojvm::vm {

/// The whole cluster's, as JSON.
std::string statistics_so_far(JavaThread& thread);
/// On the first node: `--stats`, for the whole cluster.
void report_statistics(JavaThread& thread);

}  // namespace cojvm::vm
