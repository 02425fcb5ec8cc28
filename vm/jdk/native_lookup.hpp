#pragma once

#include "vm/runtime/java_thread.hpp"

namespace cojvm::vm::jdk {

/// Looks the method's JNI names up in its loader's libraries. Throws UnsatisfiedLinkError.
void* find_native_function(JavaThread& thread, const Method& method);
/// Whether the native's result depends on its arguments alone, so that any node may run it.
bool is_pure_native(const Method& method);
/// The loader in which JNI's FindClass looks.
Object* loader_for_jni(JavaThread& thread);

}  // namespace cojvm::vm::jdk
