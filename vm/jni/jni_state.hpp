#pragma once

#include <vector>

#include "vm/runtime/java_thread.hpp"

namespace cojvm::vm {

/// A thread's JNIEnv. Objects never move, so a local or global reference is the object's address, and the lists here
/// only keep it alive. A weak global reference is the address of a java.lang.ref.WeakReference, plus one.
struct JniState {
  explicit JniState(JavaThread& owner);

  const void* functions;  ///< First, as in JNIEnv.
  JavaThread& thread;
  std::vector<Object*> locals;
  std::vector<std::size_t> local_frames;  ///< Sizes of `locals`, from PushLocalFrame.
};

/// The object behind a JNI reference of any kind.
Object* resolve_reference(std::uintptr_t reference);

}  // namespace cojvm::vm
