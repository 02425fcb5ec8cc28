#pragma once

// The VM's half of java.lang.invoke: member names, and the primitives that lambda forms are made of.

#include "vm/jdk/known.hpp"

namespace cojvm::vm::jdk {

/// As in a method handle constant.
enum class ReferenceKind : std::uint8_t {
  get_field = 1,
  get_static,
  put_field,
  put_static,
  invoke_virtual,
  invoke_static,
  invoke_special,
  new_invoke_special,
  invoke_interface,
};

inline const KnownClass kHandleNatives("java/lang/invoke/MethodHandleNatives");

/// The declaration of a signature-polymorphic method of MethodHandle or VarHandle; else null.
Method* signature_polymorphic_method(Class& klass, std::string_view name);
/// The form for one descriptor of invokeBasic or a linkTo method; null if `declared` is none of them.
Method* handle_primitive(Method& declared, std::string_view descriptor);

/// These two are as in Library.
Method& method_handle_target(Object* handle);
Method& member_name_target(Object* member_name);

/// Of a MethodType, a Class, or a String that is a descriptor already.
std::string descriptor_of(Object* type);
/// The modifiers, and what else a stack walk tells of the method, as in MemberName.flags.
std::int32_t member_flags(const Method& method);

/// Makes a MemberName stand for a direct call of the method.
void init_member_name(Object* member_name, Method& method);

}  // namespace cojvm::vm::jdk
