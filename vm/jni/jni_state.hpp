#pragma once

#include <vector>

#include "vm/runtime/java_thread.hpp"

namespace cojvm::vm {

/// A JNI reference is an address, with one of these added. Objects never move, so most need no indirection.
enum class ReferenceTag : std::uint8_t {
  /// The object's address. The caller of the native method keeps it alive.
  argument,
  /// The address of a slot among the thread's LocalReferences.
  local,
  /// The object's address. It is retained.
  global,
  /// The address of a retained java.lang.ref.WeakReference.
  weak,
};

/// A thread's JNIEnv.
struct JniState {
  /// A copy that stands in for an array between GetPrimitiveArrayCritical and its release.
  struct CriticalCopy {
    Object* array;
    void* elements;
    unsigned users;
  };

  explicit JniState(JavaThread& owner);

  const void* functions;  ///< First, as in JNIEnv.
  JavaThread& thread;
  std::vector<CriticalCopy> critical_copies;
};

/// For the calling thread.
JniState& jni_state_of(JavaThread& thread);

/// The object behind a JNI reference of any kind.
Object* resolve_reference(std::uintptr_t bits);

}  // namespace cojvm::vm
