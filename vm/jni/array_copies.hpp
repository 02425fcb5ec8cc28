#pragma once

// Handing a primitive array's elements to native code. It may pass them to a system call or a device, which fail on a
// protected page instead of faulting, so it mostly gets a copy.

#include <jni.h>

#include "vm/runtime/java_thread.hpp"

namespace cojvm::vm::jni {

void* get_elements(JavaThread& thread, Object* array, jboolean* is_copy);
/// Writes back only the elements that native code has changed. Other threads may have written the rest meanwhile.
void release_elements(JavaThread& thread, Object* array, void* copy, jint mode);

void* get_critical_elements(JavaThread& thread, Object* array, jboolean* is_copy);
void release_critical_elements(JniState* env, std::uintptr_t array, void* elements);

}  // namespace cojvm::vm::jni
