#pragma once

// What a class or a loader needs hangs on its mirror or on the loader, in the heap, and so dies with it. The lists are
// written on the first node only. Both functions may throw OutOfMemoryError.

#include "vm/runtime/java_thread.hpp"

namespace cojvm::vm {

/// Keeps the object alive as long as the class. On the first node.
void attach_to_class(JavaThread& thread, const Class& klass, Object* object);
/// Keeps the object alive as long as the loader. On the first node, which must have acquired the loader.
void attach_to_loader(JavaThread& thread, Object* loader, Object* object);

}  // namespace cojvm::vm
