// JNI's access to arrays, strings and direct buffers.

#include <cstdlib>

#include "vm/jdk/direct_buffers.hpp"
#include "vm/jdk/strings.hpp"
#include "vm/jni/array_copies.hpp"
#include "vm/jni/functions.hpp"

namespace cojvm::vm::jni {
namespace {

void check_region(JavaThread& thread, jint length, jint start, jint count, Exception exception) {
  if (start >= 0 && count >= 0 && start <= length - count) return;
  throw_new(thread, exception, "Array region {}..{} out of bounds for length {}", start, jlong{start} + count, length);
}

template <typename T>
T* region(JavaThread& thread, Object* array, jint start, jint count) {
  check_region(thread, array->length, start, count, Exception::array_index_out_of_bounds);
  return array->elements<T>() + start;
}

/// A zero-terminated copy, for `free`.
template <typename T>
T* copy_out(JavaThread& thread, const T* first, std::size_t count, jboolean* is_copy) {
  auto* copy = static_cast<T*>(std::malloc((count + 1) * sizeof(T)));
  if (copy == nullptr) throw_out_of_memory(thread, "no native memory for a JNI copy");
  *std::copy_n(first, count, copy) = T{};
  if (is_copy != nullptr) *is_copy = JNI_TRUE;
  return copy;
}

template <typename T, char kLetter>
struct Arrays {
  static Object* make(JavaThread& thread, jint length) {
    return new_array(thread, primitive_array_class(BasicType{kLetter}), length);
  }
  static void read(JavaThread& thread, Object* array, jint start, jint count, T* buffer) {
    std::copy_n(region<T>(thread, array, start, count), count, buffer);
  }
  static void write(JavaThread& thread, Object* array, jint start, jint count, const T* buffer) {
    std::copy_n(buffer, count, region<T>(thread, array, start, count));
  }
};

Object* make_object_array(JavaThread& thread, jint length, Class& component, Object* initial) {
  Object* array = new_array(thread, array_class_of(thread, component), length);
  std::ranges::fill(references_in(array), initial);
  return array;
}

ReferenceSlot& object_element(JavaThread& thread, Object* array, jint index) {
  if (index < 0 || index >= array->length) raise_bad_index(thread, index, array->length);
  throw_if_pending(thread);
  return references_in(array)[index];
}

void set_object_element(JavaThread& thread, Object* array, jint index, Object* value) {
  ReferenceSlot& element = object_element(thread, array, index);
  if (value != nullptr && !class_of(value).is_subtype_of(*class_of(array).component))
    return raise_bad_store(thread, value);
  element = value;
}

std::u16string string_region(JavaThread& thread, Object* string, jint start, jint count) {
  check_region(thread, jdk::string_length(string), start, count, Exception::string_index_out_of_bounds);
  return jdk::string_chars(string, start, count);
}

char16_t* string_chars(JavaThread& thread, Object* string, jboolean* is_copy) {
  const std::u16string text = jdk::string_chars(string, 0, jdk::string_length(string));
  return copy_out(thread, text.data(), text.size(), is_copy);
}

char* string_utf8(JavaThread& thread, Object* string, jboolean* is_copy) {
  const std::string text = jdk::to_utf8(string);
  return copy_out(thread, text.data(), text.size(), is_copy);
}

void read_chars(JavaThread& thread, Object* string, jint start, jint count, char16_t* buffer) {
  std::ranges::copy(string_region(thread, string, start, count), buffer);
}

void read_utf8(JavaThread& thread, Object* string, jint start, jint count, char* buffer) {
  const std::string text = jdk::to_utf8(string_region(thread, string, start, count));
  if (buffer != nullptr) *std::ranges::copy(text, buffer).out = '\0';
}

void free_copy(JniState* /*env*/, jobject /*string*/, void* copy) { std::free(copy); }

void add_string_functions(JNINativeInterface_& table) {
  set<[](JavaThread& thread, const char16_t* text, jint length) {
    return jdk::new_string(thread, std::u16string_view(text, length));
  }>(table.NewString);
  set<[](JavaThread& thread, const char* text) { return text == nullptr ? nullptr : jdk::new_string(thread, text); }>(
      table.NewStringUTF);
  set<[](JavaThread&, Object* string) { return jdk::string_length(string); }>(table.GetStringLength);
  set<[](JavaThread&, Object* string) { return static_cast<jint>(jdk::to_utf8(string).size()); }>(
      table.GetStringUTFLength);
  set<string_chars>(table.GetStringChars);
  set<string_chars>(table.GetStringCritical);
  set<string_utf8>(table.GetStringUTFChars);
  set<read_chars>(table.GetStringRegion);
  set<read_utf8>(table.GetStringUTFRegion);
  set_raw(table.ReleaseStringChars, free_copy);
  set_raw(table.ReleaseStringCritical, free_copy);
  set_raw(table.ReleaseStringUTFChars, free_copy);
}

void add_buffer_functions(JNINativeInterface_& table) {
  set<jdk::new_direct_buffer>(table.NewDirectByteBuffer);
  set<[](JavaThread&, Object* buffer) { return jdk::direct_buffer_address(buffer); }>(table.GetDirectBufferAddress);
  set<[](JavaThread&, Object* buffer) { return jdk::direct_buffer_capacity(buffer); }>(table.GetDirectBufferCapacity);
}

}  // namespace

#define COJVM_JNI_ARRAYS(Name, T, Letter)                     \
  set<Arrays<T, Letter>::make>(table.New##Name##Array);       \
  set<get_elements>(table.Get##Name##ArrayElements);          \
  set<release_elements>(table.Release##Name##ArrayElements);  \
  set<Arrays<T, Letter>::read>(table.Get##Name##ArrayRegion); \
  set<Arrays<T, Letter>::write>(table.Set##Name##ArrayRegion);

void add_array_functions(JNINativeInterface_& table) {
  COJVM_JNI_PRIMITIVES(COJVM_JNI_ARRAYS)
  set<[](JavaThread&, Object* array) { return array->length; }>(table.GetArrayLength);
  set<make_object_array>(table.NewObjectArray);
  set<[](JavaThread& thread, Object* array, jint index) -> Object* { return object_element(thread, array, index); }>(
      table.GetObjectArrayElement);
  set<set_object_element>(table.SetObjectArrayElement);
  set<get_critical_elements>(table.GetPrimitiveArrayCritical);
  set_raw(table.ReleasePrimitiveArrayCritical, release_critical_elements);
  add_string_functions(table);
  add_buffer_functions(table);
}

}  // namespace cojvm::vm::jni
