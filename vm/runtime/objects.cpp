#include "vm/runtime/objects.hpp"
#include "vm/runtime/exceptions.hpp"
#include "vm/runtime/library.hpp"

namespace cojvm::vm {
namespace {

constexpr std::int32_t kMaxArrayLength = INT32_MAX - 2;

void check_length(JavaThread& thread, std::int32_t length) {
  if (length < 0) throw_new(thread, Exception::negative_array_size, "{}", length);
}

}  // namespace

Object* allocate_object(JavaThread& thread, const Class& klass, std::int32_t length, std::size_t bytes) {
  Object* object = thread.allocate(klass.id, length, bytes, klass.shape.content);
  if (object == nullptr) [[unlikely]]
    throw_out_of_memory(thread, "Java heap space");
  return object;
}

Object* new_instance(JavaThread& thread, Class& klass) {
  Object* object = allocate_object(thread, klass, 0, klass.shape.instance_bytes);
  if (klass.has_finalizer) [[unlikely]]
    the_vm.library->register_finalizer(thread, object);
  return object;
}

Object* new_array(JavaThread& thread, Class& array_class, std::int32_t length) {
  check_length(thread, length);
  if (length > kMaxArrayLength) throw_out_of_memory(thread, "Requested array size exceeds VM limit");
  return allocate_object(thread, array_class, length, array_bytes(array_class, length));
}

Object* new_multi_array(JavaThread& thread, Class& array_class, std::span<const std::int32_t> lengths) {
  for (const std::int32_t length : lengths) check_length(thread, length);
  Object* array = new_array(thread, array_class, lengths[0]);
  for (std::int32_t index = 0; lengths.size() > 1 && index < lengths[0]; ++index) {
    Object* row = new_multi_array(thread, *array_class.component, lengths.subspan(1));
    references_in(array)[index] = row;
  }
  return array;
}

Object* new_object_array(JavaThread& thread, std::size_t length) {
  return new_array(thread, array_class_of(thread, object_class()), static_cast<std::int32_t>(length));
}

Object* new_byte_array(JavaThread& thread, base::ByteView bytes) {
  Object* array = new_array(thread, primitive_array_class(BasicType::byte), static_cast<std::int32_t>(bytes.size()));
  std::ranges::copy(bytes, array->elements<std::uint8_t>());
  return array;
}

}  // namespace cojvm::vm
