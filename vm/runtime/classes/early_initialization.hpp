#pragma once

#include "vm/runtime/java_thread.hpp"

namespace cojvm::vm {

/// As `initialize`, for a class that the program may never use, and whose initialisers change nothing but their own
/// class's statics. If one throws, its class is left as if it had not been tried, to fail when the program gets there.
void initialize_early(JavaThread& thread, Class& klass);

}  // namespace cojvm::vm
