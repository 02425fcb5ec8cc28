#pragma once

// `--trace`. Each node keeps its threads' episodes in memory, and the first node writes them all at exit.

#include "base/activity.hpp"
#include "vm/runtime/java_thread.hpp"

namespace cojvm::vm {

bool wants_trace();

/// For the episode listener.
void trace_episode(const base::Episode& episode);
/// The life of the calling thread as a java.lang.Thread.
void trace_thread_start(std::string name);
void trace_thread_end();

/// On the first node.
void write_trace(JavaThread& thread);

}  // namespace cojvm::vm
