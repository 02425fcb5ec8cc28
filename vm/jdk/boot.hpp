#pragma once

namespace cojvm::vm::jdk {

/// On the first node: starts the main thread, which brings the class library up, runs the main method, waits for the
/// other threads, and ends the cluster.
void start_program();

}  // namespace cojvm::vm::jdk
