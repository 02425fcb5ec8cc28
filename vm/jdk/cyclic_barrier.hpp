#pragma once

#include "vm/runtime/java_thread.hpp"

namespace cojvm::vm::jdk {

/// For a barrier, the condition on which the library's code would have parked. Any other object is returned as it is.
Object* as_library_blocker(Object* awaited);

/// Returns once the arrivals that this node has sent have come. Whoever sees a thread waiting may count on that.
/// Any other object than a barrier is ignored.
void confirm_barrier_arrivals(JavaThread& thread, Object* barrier);

}  // namespace cojvm::vm::jdk
