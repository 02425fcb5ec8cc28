#include "vm/jni/array_copies.hpp"

#include <cstdlib>
#include <cstring>

#include "vm/jdk/native_lookup.hpp"
#include "vm/jni/functions.hpp"
#include "vm/runtime/native_copies.hpp"
#include "vm/runtime/vm.hpp"

namespace cojvm::vm::jni {
void* get_elements(JavaThread& thread, Object* array, jboolean* is_copy) {
  if (is_copy != nullptr) *is_copy = JNI_TRUE;
  return copy_for_native_code(thread, array);
}

void release_elements(JavaThread& /*thread*/, Object* array, void* copy, jint mode) {
  if (mode != JNI_ABORT) write_changes(array, copy);
  if (mode != JNI_COMMIT) std::free(copy);
}

// A copy must pass for the array itself, as libraries are written against a VM that makes none: a thread that asks
// twice gets the same one, and no mode of release discards it.
void* get_critical_elements(JavaThread& thread, Object* array, jboolean* is_copy) {
  if (is_copy != nullptr) *is_copy = JNI_FALSE;
  // The JDK's natives only compute on such arrays, and zlib's take small pieces of large ones.
  if (!the_vm.node->protects_pages() || jdk::is_in_jdk_native(thread)) return array->elements<void>();
  std::vector<JniState::CriticalCopy>& copies = jni_state_of(thread).critical_copies;
  const auto found = std::ranges::find(copies, array, &JniState::CriticalCopy::array);
  JniState::CriticalCopy& copy =
      found != copies.end() ? *found : copies.emplace_back(array, get_elements(thread, array, nullptr), 0U);
  ++copy.users;
  return copy.elements;
}

void release_critical_elements(JniState* env, std::uintptr_t array, void* elements) {
  std::vector<JniState::CriticalCopy>& copies = env->critical_copies;
  const auto copy = std::ranges::find(copies, elements, &JniState::CriticalCopy::elements);
  if (copy == copies.end()) return;
  const jint mode = --copy->users == 0 ? 0 : JNI_COMMIT;
  in_vm(env, [&] { release_elements(env->thread, resolve_reference(array), elements, mode); });
  if (mode == 0) copies.erase(copy);
}

}  // namespace cojvm::vm::jni
