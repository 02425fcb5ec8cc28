#pragma once

// Turns the VM's functions into JNI functions. A function takes the JavaThread and then JNI's parameters, with Object*
// or Class& for references, Method* and Field* for ids, and Reference to see a reference as it was given.

#include <jni.h>

#include "vm/jdk/mirrors.hpp"
#include "vm/jni/jni_state.hpp"

namespace cojvm::vm::jni {

enum class Reference : std::uintptr_t {};

/// Null for a null address.
inline Reference tagged(const void* address, ReferenceTag tag) {
  return address == nullptr ? Reference{} : Reference{reinterpret_cast<std::uintptr_t>(address) + raw(tag)};
}

template <typename T>
using Native = std::conditional_t<std::is_same_v<T, Object*> || std::is_same_v<T, Class&>, std::uintptr_t, T>;

template <typename T>
T from_native(Native<T> argument) {
  if constexpr (std::is_same_v<T, Object*>) {
    return resolve_reference(argument);
  } else if constexpr (std::is_same_v<T, Class&>) {
    return class_of_mirror(resolve_reference(argument));
  } else {
    return argument;
  }
}

/// Native code runs blocked; `body` runs as Java code would, and an object that it returns gets a local reference.
template <typename Body>
auto in_vm(JniState* env, Body body) {
  return env->thread.running([&] {
    if constexpr (std::is_same_v<decltype(body()), Object*>) {
      Object* result = guarded(body);
      return tagged(result == nullptr ? nullptr : env->thread.native_holds.locals.add(result), ReferenceTag::local);
    } else {
      return guarded(body);
    }
  });
}

template <auto Function>
struct Adapter;

template <typename Result, typename... Parameters, Result (*Function)(JavaThread&, Parameters...)>
struct Adapter<Function> {
  static auto call(JniState* env, Native<Parameters>... arguments) {
    return in_vm(env, [&] { return Function(env->thread, from_native<Parameters>(arguments)...); });
  }
};

/// The types differ from jni.h's only in what their pointers point to.
template <typename Slot, typename Function>
void set_raw(Slot& slot, Function* function) {
  slot = reinterpret_cast<Slot>(reinterpret_cast<void*>(function));
}

template <auto Function, typename Slot>
void set(Slot& slot) {
  set_raw(slot, &Adapter<+Function>::call);
}

/// The newest that the class library's release has, and whether a library may ask for one.
jint newest_version();
bool is_supported_version(jint version);

JavaVM* java_vm();
void add_member_functions(JNINativeInterface_& table);
void add_array_functions(JNINativeInterface_& table);

/// Calls X(JNI's name, C++ type, descriptor letter) for each primitive type.
#define COJVM_JNI_PRIMITIVES(X) \
  X(Boolean, jboolean, 'Z')     \
  X(Byte, jbyte, 'B')           \
  X(Char, jchar, 'C')           \
  X(Short, jshort, 'S') X(Int, jint, 'I') X(Long, jlong, 'J') X(Float, jfloat, 'F') X(Double, jdouble, 'D')

}  // namespace cojvm::vm::jni
