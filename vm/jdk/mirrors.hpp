#pragma once

// A class's mirror is its java.lang.Class object. It also holds the statics and the initialisation state.

#include "vm/jdk/known.hpp"

namespace cojvm::vm::jdk {

inline constinit const KnownField<ClassId> kMirroredClass(kClass, "vm.classId");
/// While a thread initialises the class, its id.
inline constinit const KnownField<std::uint64_t> kInitState(kClass, "vm.initState");
inline constinit const KnownField<Object*> kInitLock(kClass, "vm.initLock");
inline constinit const KnownField<Object*> kProtectionDomain(kClass, "vm.protectionDomain");
inline constinit const KnownField<Object*> kClassModule(kClass, "module");

inline Class& class_of_mirror(Object* mirror) { return class_with_id(kMirroredClass(mirror)); }

/// On the first node.
Object* create_mirror(JavaThread& thread, const Class& klass);

/// The Class[] for some field descriptors.
Object* load_type_array(JavaThread& thread, Object* loader, std::span<const std::string_view> descriptors);
/// The Class[] for some class entries of the constant pool.
Object* link_class_array(JavaThread& thread, Class& from, const std::vector<std::uint16_t>& indices);

}  // namespace cojvm::vm::jdk
