#pragma once

// Making and copying objects. All of these may throw Thrown.

#include <span>

#include "vm/runtime/java_thread.hpp"

namespace cojvm::vm {

inline std::size_t array_bytes(const Class& array_class, std::int32_t length) {
  return heap::kHeaderBytes + static_cast<std::size_t>(length) * bytes_of(array_class.component->type);
}

Object* allocate_object(JavaThread& thread, const Class& klass, std::int32_t length, std::size_t bytes);
/// The class must be initialised. Runs no constructor. An instance of a class that `has_finalizer` must come from here.
Object* new_instance(JavaThread& thread, Class& klass);
Object* new_array(JavaThread& thread, Class& array_class, std::int32_t length);
Object* new_multi_array(JavaThread& thread, Class& array_class, std::span<const std::int32_t> lengths);
Object* new_object_array(JavaThread& thread, std::size_t length);
Object* new_byte_array(JavaThread& thread, base::ByteView bytes);
Object* clone_object(JavaThread& thread, Object* original);

/// System.arraycopy.
void copy_array(JavaThread& thread, Object* source, std::int32_t source_index, Object* target,
                std::int32_t target_index, std::int32_t count);

inline constexpr std::uint64_t kIdentityHashFactor = 0x9E37'79B9'7F4A'7C15;
inline constexpr unsigned kIdentityHashShift = 33;

/// Objects never move, so the address gives the hash.
inline std::int32_t identity_hash(const Object* object) {
  return static_cast<std::int32_t>(reinterpret_cast<std::uint64_t>(object) * kIdentityHashFactor >> kIdentityHashShift);
}

inline base::ByteView bytes_in(Object* array) {
  return {array->elements<std::uint8_t>(), static_cast<std::size_t>(array->length)};
}

inline std::span<ReferenceSlot> references_in(Object* array) {
  return {array->elements<Object*>(), static_cast<std::size_t>(array->length)};
}

}  // namespace cojvm::vm
