#pragma once

// References that the VM holds outside stacks and classes.

#include "heap/heap.hpp"
#include "vm/model/value.hpp"

namespace cojvm::vm {

/// Keeps an object alive until it has been released as often as it was retained. Null is ignored.
void retain(Object* object);
void release(Object* object);

inline Object* keep_forever(Object* object) {
  retain(object);
  return object;
}

heap::Client& collector_client();

}  // namespace cojvm::vm
