#pragma once

// The class library's side of java.lang.Class objects.

#include "vm/jdk/known.hpp"

namespace cojvm::vm::jdk {

inline const KnownField<Object*> kClassModule(kClass, "module", "Ljava/lang/Module;");

/// These two are as in Library.
void complete_mirror(const Class& klass, Object* mirror);
void set_protection_domain(Class& klass, Object* domain);

/// What the class's InnerClasses attribute says of the class itself.
std::optional<InnerClass> own_inner_entry(const Class& klass);
/// As Class.getModifiers.
std::int32_t modifiers(const Class& klass);

/// The Class[] for some field descriptors.
Object* load_type_array(JavaThread& thread, Object* loader, std::span<const std::string_view> descriptors);
/// The Class[] for some class entries of the constant pool.
Object* link_class_array(JavaThread& thread, Class& from, const std::vector<std::uint16_t>& indices);

}  // namespace cojvm::vm::jdk
