#pragma once

#include "vm/runtime/java_thread.hpp"

namespace cojvm::vm::jdk {

void register_finalizer(JavaThread& thread, Object* object);
/// Tells the JDK's Reference Handler thread that a collection has cleared references.
void wake_reference_handler();

Object* new_weak_reference(JavaThread& thread, Object* referent);
Object* referent_of(Object* reference);

}  // namespace cojvm::vm::jdk
