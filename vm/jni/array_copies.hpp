#pragma once

#include <jni.h>

#include "vm/jni/jni_state.hpp"

// Handing a primitive array's elements to JNI code; see native_copies.hpp.
namespace cojvm::vm::jni {

void* get_elements(JavaThread& thread, Object* array, jboolean* is_copy);

void release_elements(JavaThread& thread, Object* array, void* copy, jint mode);

void* get_critical_elements(JavaThread& thread, Object* array, jboolean* is_copy);
void release_critical_elements(JniState* env, std::uintptr_t array, void* elements);

}  // namespace cojvm::vm::jni
