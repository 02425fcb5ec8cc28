#pragma once

#include "vm/runtime/java_thread.hpp"

namespace cojvm::vm::jdk {

/// On the first node: prints the threads of all nodes to stderr. It runs no Java code, which might be what is stuck.
void print_thread_dump(JavaThread& thread);

}  // namespace cojvm::vm::jdk
