#pragma once

#include "vm/runtime/loop_library.hpp"

namespace cojvm::vm::jdk {

LoopLibrary& loop_library();

/// The instance field of that name and type in the object's class or a superclass. Null if there is none, or no object.
Field* field_named(const Object* object, std::string_view name, BasicType type);

}  // namespace cojvm::vm::jdk
