#pragma once

// JVMS 5.4.3: a reference to a class that has failed to resolve fails the same way ever after, on every node. The
// errors lie in the mirror of the class that refers. The boot loader's classes need no record: what it lacks once, it
// always lacks.

#include "vm/runtime/java_thread.hpp"

namespace cojvm::vm {

/// Throws if the constant pool entry has failed before.
void repeat_link_failure(JavaThread& thread, const Class& from, std::uint16_t index);
/// Puts the LinkageError on record and throws it. If another thread's is there already, that one stands.
[[noreturn]] void throw_link_failure(JavaThread& thread, const Class& from, std::uint16_t index, Object* error);
/// Throws an error of the same class, with the same message and cause, but with this thread's stack trace.
[[noreturn]] void throw_again(JavaThread& thread, Object* error);

}  // namespace cojvm::vm
