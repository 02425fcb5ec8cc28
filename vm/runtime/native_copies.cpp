#include "vm/runtime/native_copies.hpp"

#include <cstring>

#include "vm/runtime/exceptions.hpp"
#include "vm/runtime/objects.hpp"

namespace cojvm::vm {
namespace {

/// Most of a large array is often untouched, and is passed over in pieces of this size.
constexpr std::size_t kComparedBytes = 1024;

std::size_t element_bytes(const Object* array) { return bytes_of(class_of(array).component->type); }

/// A copy is followed by a second one, which remembers what native code was given.
template <typename T>
void write_changed(Object* array, void* copy) {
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

}  // namespace

void* copy_for_native_code(JavaThread& thread, Object* array) {
  const std::size_t bytes = array->length * element_bytes(array);
  auto* copy = static_cast<std::byte*>(std::malloc(2 * bytes + 1));
  if (copy == nullptr) throw_out_of_memory(thread, "no native memory for the copy of an array");
  std::memcpy(copy, array->elements<std::byte>(), bytes);
  std::memcpy(copy + bytes, copy, bytes);
  return copy;
}

void write_changes(Object* array, void* copy) {
  switch (element_bytes(array)) {
    case sizeof(std::uint8_t):
      return write_changed<std::uint8_t>(array, copy);
    case sizeof(std::uint16_t):
      return write_changed<std::uint16_t>(array, copy);
    case sizeof(std::uint32_t):
      return write_changed<std::uint32_t>(array, copy);
    default:
      return write_changed<std::uint64_t>(array, copy);
  }
}

}  // namespace cojvm::vm
