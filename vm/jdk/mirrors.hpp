#pragma once

// The class library's side of java.lang.Class objects.

#include "vm/jdk/known.hpp"

namespace cojvm::vm::jdk {

inline const KnownField<Object*> kClassModule(kClass, "module", "Ljava/lang/Module;");

/// As in Library.
void complete_mirror(const Class& klass, Object* mirror);

/// The Class[] for some field descriptors.
Object* load_type_array(JavaThread& thread, Object* loader, std::span<const std::string_view> descriptors);
/// The Class[] for some class entries of the constant pool.
Object* link_class_array(JavaThread& thread, Class& from, const std::vector<std::uint16_t>& indices);

}  // namespace cojvm::vm::jdk
