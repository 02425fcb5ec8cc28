#pragma once

// Builds class metadata. The result depends only on the arguments, so every node builds the same, and no Java runs.

#include "vm/model/class.hpp"

namespace cojvm::vm {

/// What a class with a class file is made from, beside that file and its interfaces.
struct ClassOrigin {
  Object* loader = nullptr;
  ClassId super{};
  ClassId nest_host{};  ///< Only for hidden classes that join a nest.
  bool is_hidden = false;
  bool is_jdk = false;
  bool is_permanent = true;
};

/// Becomes IncompatibleClassChangeError.
struct OverridesFinal : std::runtime_error {
  using std::runtime_error::runtime_error;
};

std::unique_ptr<Class> lay_out_class(ClassId id, std::string name, std::unique_ptr<const ClassFile> file,
                                     const ClassOrigin& origin, std::span<const ClassId> interfaces);
std::unique_ptr<Class> lay_out_array_class(ClassId id, Class& component);
std::unique_ptr<Class> lay_out_primitive_class(ClassId id, BasicType type);

/// Places the statics after the fields of a mirror. The first classes are laid out before java.lang.Class is.
void place_statics(Class& klass, std::uint32_t mirror_field_bytes);

}  // namespace cojvm::vm
