#pragma once

#include "vm/runtime/java_thread.hpp"

namespace cojvm::vm {

bool wants_statistics();
/// On the first node: `--stats`, for the whole cluster.
void report_statistics(JavaThread& thread);

}  // namespace cojvm::vm
