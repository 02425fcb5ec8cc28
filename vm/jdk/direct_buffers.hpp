#pragma once

#include "vm/runtime/java_thread.hpp"

namespace cojvm::vm::jdk {

/// A ByteBuffer over memory that it does not own.
Object* new_direct_buffer(JavaThread& thread, const void* address, std::size_t capacity);
/// Null and -1 if the object is no direct buffer.
const std::uint8_t* direct_buffer_address(Object* buffer);
std::int64_t direct_buffer_capacity(Object* buffer);

}  // namespace cojvm::vm::jdk
