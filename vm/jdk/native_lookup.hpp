#pragma once

#include "vm/runtime/java_thread.hpp"

namespace cojvm::vm::jdk {

/// Looks the method's JNI names up in its loader's libraries. Throws UnsatisfiedLinkError.
void* find_native_function(JavaThread& thread, const Method& method);
/// The loader in which JNI's FindClass looks.
Object* loader_for_jni(JavaThread& thread);
/// Whether the native code that is calling belongs to one of the JDK's own methods.
bool is_in_jdk_native(const JavaThread& thread);

/// For a function of libjvm.so that the VM lacks: leaves UnsupportedOperationException pending, which names the native
/// method that has called it. Returns null.
void* refuse_native_call();

}  // namespace cojvm::vm::jdk
