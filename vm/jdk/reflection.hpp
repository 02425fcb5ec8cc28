#pragma once

// The objects of java.lang.reflect, and the members that they stand for.

#include "vm/jdk/known.hpp"

namespace cojvm::vm::jdk {

inline constexpr std::string_view kAnnotations = "RuntimeVisibleAnnotations";
inline constexpr std::string_view kTypeAnnotations = "RuntimeVisibleTypeAnnotations";
inline const KnownClass kReflectedField("java/lang/reflect/Field");

/// A Method or a Constructor.
Object* reflect_method(JavaThread& thread, Method& method);
Object* reflect_field(JavaThread& thread, Field& field);
Method& reflected_method(Object* executable);
Field& reflected_field(Object* field);

/// Null if the attribute is absent.
Object* attribute_bytes(JavaThread& thread, const Attributes& attributes, std::string_view name);
Object* generic_signature(JavaThread& thread, const Class& klass, const Attributes& attributes);

/// Reflection's `new`, without a constructor.
Object* instantiate(JavaThread& thread, Class& klass);

}  // namespace cojvm::vm::jdk
