#pragma once

#include "vm/runtime/java_thread.hpp"

namespace cojvm::vm {

/// On the first node: writes the statistics, the trace and the profile, if they were asked for, and ends every node.
[[noreturn]] void halt_cluster(JavaThread& thread, std::int32_t status);

/// As in Library.
void memory_ran_out(JavaThread& thread, std::string_view message);

}  // namespace cojvm::vm
