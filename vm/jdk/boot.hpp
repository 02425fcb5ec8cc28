#pragma once

#include "vm/runtime/java_thread.hpp"

namespace cojvm::vm::jdk {

/// On the first node: brings the class library up, with `thread` as the main thread.
void boot(JavaThread& thread);
/// Runs the main method, waits for the other threads, and ends the cluster.
[[noreturn]] void run_program(JavaThread& thread);

}  // namespace cojvm::vm::jdk
