#pragma once

#include "vm/runtime/java_thread.hpp"

namespace cojvm::vm {

/// The node on which a thread runs. If it leaves at once, its carrier there shows it as runnable, which it then was.
NodeId locate(JavaThread& thread, ThreadId id);
/// Whether a thread has ever run elsewhere than at its birthplace.
bool has_moved(JavaThread& thread, ThreadId id);

}  // namespace cojvm::vm
