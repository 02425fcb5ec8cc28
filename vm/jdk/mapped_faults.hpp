#pragma once

// Touching a mapped file beyond its end throws InternalError. As in the stock VM, compiled code may go on for a while
// before it notices, so the access itself has to succeed: a page of zeros stands in for the missing one meanwhile.

#include "vm/runtime/java_thread.hpp"

namespace cojvm::vm::jdk {

/// On the first node, which has all mapped files, once the class library is up.
void catch_mapped_faults(JavaThread& thread);
/// Puts the files' pages back. It is never too early: an access that still needs a stand-in faults again. It is
/// due once the error is caught, and before native code, which may make the file grow.
void restore_mapped_pages();

}  // namespace cojvm::vm::jdk
