#pragma once

// Finding and defining classes by name. A null loader is the boot loader.

#include "vm/runtime/java_thread.hpp"

namespace cojvm::vm {

/// Null if the boot loader has no such class; another loader's ClassNotFoundException is thrown as it is.
Class* find_class(JavaThread& thread, Object* loader, std::string_view name);
/// Throws NoClassDefFoundError if there is no such class.
Class& load_class(JavaThread& thread, Object* loader, std::string_view name);
/// The class for a field descriptor, or for "V".
Class& load_type(JavaThread& thread, Object* loader, std::string_view descriptor);

struct Definition {
  Object* loader = nullptr;
  /// The expected name, or empty. A hidden class gets this name whatever its file says.
  std::string_view name;
  Object* protection_domain = nullptr;
  bool is_jdk = false;
  bool is_hidden = false;
  Class* nest_host = nullptr;
  /// Only a hidden class can be unloaded before its loader dies.
  bool lives_with_loader = true;
};

Class& define_class(JavaThread& thread, base::Bytes bytes, const Definition& definition);

}  // namespace cojvm::vm
