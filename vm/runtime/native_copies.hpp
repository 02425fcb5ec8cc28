#pragma once

#include "vm/runtime/java_thread.hpp"

// Native code may pass an array's elements to a system call or a device, which fail on a protected page instead of
// faulting. So it mostly gets a copy.
namespace cojvm::vm {

/// Of a primitive array; for `free`. May throw OutOfMemoryError.
void* copy_for_native_code(JavaThread& thread, Object* array);
/// Writes back only the elements that native code has changed. Other threads may have written the rest meanwhile.
void write_changes(Object* array, void* copy);

}  // namespace cojvm::vm
