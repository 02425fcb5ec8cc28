#pragma once

#include "vm/runtime/java_thread.hpp"

namespace cojvm::vm {

/// On the first node: writes the statistics and the trace, if they were asked for, and ends every node.
[[noreturn]] void halt_cluster(JavaThread& thread, std::int32_t status);

}  // namespace cojvm::vm
