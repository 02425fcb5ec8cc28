#pragma once

#include "vm/runtime/java_thread.hpp"

namespace cojvm::vm::jdk {

/// Returns once the arrivals that this node has sent have come. Whoever sees a thread waiting may count on that.
/// Any other object than a barrier is ignored.
void confirm_barrier_arrivals(JavaThread& thread, Object* barrier);

}  // namespace cojvm::vm::jdk
