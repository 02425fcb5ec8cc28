#pragma once

#include <csignal>

#include "vm/runtime/java_thread.hpp"

namespace cojvm::vm::jdk {

/// Keeps SIGQUIT from killing the node before it can print a dump, and a write past the limit on file sizes ever.
void catch_early_signals();
/// For the calling thread, which the system would otherwise kill at its first fault. Returns the mask that it had.
sigset_t unblock_fault_signals();

/// On the first node, once the class library is up.
void start_signal_dispatcher(JavaThread& starter);
/// Has the dispatcher call `restore_mapped_pages` soon. For signal handlers.
void request_restoration();

}  // namespace cojvm::vm::jdk
