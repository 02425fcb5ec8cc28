#pragma once

// Builds class metadata. The result depends only on the arguments, so every node builds the same, and no Java runs.

#include "base/wire.hpp"
#include "vm/model/class.hpp"

namespace cojvm::vm {

struct InjectedField {
  std::string_view name;
  std::string_view descriptor;
};

/// Who has defined a class, and how.
struct ClassOrigin {
  Object* loader = nullptr;
  bool is_hidden = false;
  bool is_jdk = false;
  bool is_permanent = true;
  base::Filler<5> filler;
};

/// What a class with a class file is made from.
struct Blueprint {
  ClassId id{};
  std::string name;
  std::unique_ptr<const ClassFile> file;
  ClassOrigin origin;
  Class* super = nullptr;
  std::vector<Class*> interfaces;
  Class* nest_host = nullptr;  ///< Only for a hidden class that joins a nest.
  /// Instance fields that the class library wants added for its natives.
  std::span<const InjectedField> injected_fields;
  /// Its own fields are to lie apart from all others.
  bool is_contended = false;
};

struct ArraySupertypes {
  Class& object;
  Class& cloneable;
  Class& serializable;
};

/// Becomes IncompatibleClassChangeError.
struct OverridesFinal : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// Its methods have no entries yet, and nothing has traits.
std::unique_ptr<Class> lay_out_class(Blueprint blueprint);
std::unique_ptr<Class> lay_out_array_class(ClassId id, Class& component, const ArraySupertypes& supertypes);
std::unique_ptr<Class> lay_out_primitive_class(ClassId id, BasicType type);

/// Places the statics after the fields of a mirror. The first classes are laid out before java.lang.Class is.
void place_statics(Class& klass, std::uint32_t mirror_field_bytes);

}  // namespace cojvm::vm
