#pragma once

#include "vm/runtime/java_thread.hpp"

namespace cojvm::vm {

/// Verifies the class and its supertypes, unless they are the JDK's or already verified. May load classes. Throws
/// VerifyError.
void verify(JavaThread& thread, Class& klass);

}  // namespace cojvm::vm
