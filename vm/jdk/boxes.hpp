#pragma once

#include <optional>

#include "vm/runtime/java_thread.hpp"

namespace cojvm::vm::jdk {

struct TypedValue {
  BasicType type;
  Value value;
};

/// A reference stays as it is, and void is null.
Object* box(JavaThread& thread, TypedValue primitive);
/// Empty if the object is no box.
std::optional<TypedValue> unbox(Object* object);
/// Empty unless the conversion is an identity or a widening one.
std::optional<Value> widen(TypedValue primitive, BasicType to);

}  // namespace cojvm::vm::jdk
