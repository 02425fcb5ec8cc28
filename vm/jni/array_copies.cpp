#include "vm/jni/array_copies.hpp"

#include <cstdlib>
#include <cstring>

#include "vm/jdk/native_lookup.hpp"
#include "vm/jni/functions.hpp"
#include "vm/runtime/vm.hpp"

namespace cojvm::vm::jni {
namespace {

/// Most of a large array is often untouched, and is passed over in pieces of this size.
constexpr std::size_t kComparedBytes = 1024;

std::size_t element_bytes(const Object* array) { return bytes_of(class_of(array).component->type); }

/// A copy is followed by a second one, which remembers what native code was given.
template <typename T>
void write_changes(Object* array, void* copy) {
  const std::size_t length = array->length;
  const T* changed = static_cast<T*>(copy);
  T* given = static_cast<T*>(copy) + length;
  for (std::size_t first = 0; first < length; first += kComparedBytes / sizeof(T)) {
    const std::size_t end = std::min(first + kComparedBytes / sizeof(T), length);
    if (std::equal(changed + first, changed + end, given + first)) continue;
    for (std::size_t index = first; index < end; ++index) {
      if (changed[index] != given[index]) array->elements<T>()[index] = given[index] = changed[index];
    }
  }
}

void write_changes(Object* array, void* copy) {
  switch (element_bytes(array)) {
    case sizeof(std::uint8_t):
      return write_changes<std::uint8_t>(array, copy);
    case sizeof(std::uint16_t):
      return write_changes<std::uint16_t>(array, copy);
    case sizeof(std::uint32_t):
      return write_changes<std::uint32_t>(array, copy);
    default:
      return write_changes<std::uint64_t>(array, copy);
  }
}

}  // namespace

void* get_elements(JavaThread& thread, Object* array, jboolean* is_copy) {
  const std::size_t bytes = array->length * element_bytes(array);
  auto* copy = static_cast<std::byte*>(std::malloc(2 * bytes + 1));
  if (copy == nullptr) throw_out_of_memory(thread, "no native memory for a JNI copy");
  std::memcpy(copy, array->elements<std::byte>(), bytes);
  std::memcpy(copy + bytes, copy, bytes);
  if (is_copy != nullptr) *is_copy = JNI_TRUE;
  return copy;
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
