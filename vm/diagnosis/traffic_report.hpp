#pragma once

#include "vm/diagnosis/json.hpp"
#include "vm/runtime/java_thread.hpp"

namespace cojvm::vm {

/// On the first node: the cluster's most costly "classes", "locks" and "lines".
Json report_traffic(JavaThread& thread);

}  // namespace cojvm::vm
