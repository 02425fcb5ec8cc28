#include "vm/runtime/classes/loading.hpp"

#include <algorithm>

#include "vm/jdk/class_traits.hpp"
#include "vm/jdk/library_repairs.hpp"
#include "vm/jdk/loaders.hpp"
#include "vm/jdk/mirrors.hpp"
#include "vm/runtime/classes/access.hpp"
#include "vm/runtime/classes/attachments.hpp"
#include "vm/runtime/classes/registry.hpp"
#include "vm/runtime/cluster/calls.hpp"

namespace cojvm::vm {
namespace {

/// A class whose supertypes this thread is loading. Meeting one again means that it is its own supertype.
class Underway {
 public:
  Underway(JavaThread& thread, Object* loader, std::string_view name)
      : loader_(loader), name_(name), outer_(innermost) {
    for (const Underway* other = outer_; other != nullptr; other = other->outer_) {
      if (other->loader_ == loader && other->name_ == name) throw_new(thread, "java/lang/ClassCircularityError", name);
    }
    innermost = this;
  }
  ~Underway() { innermost = outer_; }

 private:
  static inline thread_local const Underway* innermost = nullptr;
  Object* loader_;
  std::string_view name_;
  const Underway* outer_;
};

std::unique_ptr<const ClassFile> parse(JavaThread& thread, base::Bytes bytes, std::string_view name) try {
  return std::make_unique<ClassFile>(std::move(bytes));
} catch (const UnsupportedVersion& error) {
  throw_new(thread, "java/lang/UnsupportedClassVersionError", "{} {}", name.empty() ? "<Unknown>" : name, error.what());
} catch (const MalformedClass& error) {
  const std::string_view cause = error.what();
  if (cause.starts_with("Truncated")) throw_new(thread, "java/lang/ClassFormatError", cause);
  throw_new(thread, "java/lang/ClassFormatError", "{} in class file {}", cause, name.empty() ? "<Unknown>" : name);
}

bool permits(const Class& supertype, std::string_view name) {
  const Attributes& attributes = supertype.file->attributes;
  if (supertype.file->major_version < 61 || !attributes.find("PermittedSubclasses")) return true;
  return std::ranges::any_of(ClassFile::index_list(attributes, "PermittedSubclasses"),
                             [&](std::uint16_t index) { return supertype.pool().class_name(index) == name; });
}

ClassId load_supertype(JavaThread& thread, const Definition& definition, std::string_view subclass,
                       std::string_view name, bool as_interface) {
  constexpr std::string_view kError = "java/lang/IncompatibleClassChangeError";
  const Class& supertype = load_class(thread, definition.loader, name);
  if (as_interface && !supertype.is_interface()) {
    throw_new(thread, kError, "class {} can not implement {}, because it is not an interface", dotted(subclass),
              dotted(name));
  }
  if (!as_interface && supertype.is_interface()) {
    throw_new(thread, kError, "class {} has interface {} as super class", dotted(subclass), dotted(name));
  }
  if (supertype.is_final())
    throw_new(thread, kError, "class {} cannot inherit from final class {}", dotted(subclass), dotted(name));
  if (!permits(supertype, subclass)) {
    throw_new(thread, kError, "class {} cannot {} {}", dotted(subclass),
              as_interface ? "implement sealed interface" : "inherit from sealed class", dotted(name));
  }
  const bool same_package = supertype.loader == definition.loader && supertype.package() == package_of(subclass);
  if ((supertype.flags & flag::kPublic) == 0 && !same_package && !definition.is_jdk) {
    throw_new(thread, "java/lang/IllegalAccessError", "class {} cannot access its {} {}", dotted(subclass),
              as_interface ? "superinterface" : "superclass", dotted(name));
  }
  return supertype.id;
}

void check_supertype_modules(JavaThread& thread, const Class& klass) {
  if (klass.super != nullptr) jdk::check_module_access(thread, klass, *klass.super, "superclass access check failed: ");
  for (const Class* interface : klass.interfaces) {
    jdk::check_module_access(thread, klass, *interface, "superinterface check failed: ");
  }
}

Class& create_unnamed(JavaThread& thread, base::Bytes bytes, const Definition& definition) {
  std::unique_ptr<const ClassFile> file = parse(thread, std::move(bytes), definition.name);
  const std::string name(definition.name.empty() ? file->name : definition.name);
  if (!definition.is_hidden && name != file->name) {
    throw_new(thread, "java/lang/NoClassDefFoundError", "{} (wrong name: {})", file->name, name);
  }
  if (definition.loader != nullptr && !definition.is_jdk && name.starts_with("java/")) {
    throw_new(thread, "java/lang/SecurityException", "Prohibited package name: {}", dotted(package_of(name)));
  }
  const Underway underway(thread, definition.loader, name);
  ClassOrigin origin{.loader = definition.loader,
                     .is_hidden = definition.is_hidden,
                     .is_jdk = definition.is_jdk,
                     .is_permanent = definition.lives_with_loader && jdk::is_built_in_loader(definition.loader)};
  if (definition.nest_host != nullptr) origin.nest_host = definition.nest_host->id;
  std::vector<ClassId> interfaces(file->interface_names.size());
  std::ranges::transform(file->interface_names, interfaces.begin(), [&](std::string_view interface) {
    return load_supertype(thread, definition, name, interface, true);
  });
  if (!file->super_name.empty()) origin.super = load_supertype(thread, definition, name, file->super_name, false);
  Class& klass = create_class(thread, name, std::move(file), origin, interfaces);
  if (!definition.is_jdk) check_supertype_modules(thread, klass);
  if (definition.protection_domain != nullptr) jdk::kProtectionDomain(klass.mirror) = definition.protection_domain;
  return klass;
}

Class* record_boot_class(JavaThread& thread, Class* klass) { return &record_loaded_class(thread, nullptr, *klass); }

Class* load_boot_class(JavaThread& thread, std::string_view name) {
  if (Class* loaded = find_cached_class(nullptr, name)) return loaded;
  std::optional<base::Bytes> bytes = jdk::read_boot_class(name);
  if (!bytes) return nullptr;
  jdk::repair_boot_class(name, *bytes);
  return record_boot_class(thread, &create_unnamed(thread, std::move(*bytes), {.name = name, .is_jdk = true}));
}

Class* find_array_class(JavaThread& thread, Object* loader, std::string_view name) {
  if (!is_field_descriptor(name)) return nullptr;
  const std::string_view rest = name.substr(1);
  const BasicType type = basic_type_of(rest);
  Class* component =
      type == BasicType::reference ? find_class(thread, loader, class_name_in(rest)) : &primitive_class(type);
  return component == nullptr ? nullptr : &array_class_of(thread, *component);
}

}  // namespace

Class* find_class(JavaThread& thread, Object* loader, std::string_view name) {
  if (name.starts_with('[')) return find_array_class(thread, loader, name);
  if (Class* cached = find_cached_class(loader, name)) return cached;
  Class* found = nullptr;
  if (loader == nullptr) {
    found = ask_first_node<&load_boot_class>(thread, name);
  } else {
    if (Class* loaded = find_loaded_class(thread, loader, name)) return loaded;
    found = jdk::ask_loader(thread, loader, name);
  }
  return found == nullptr || found->name != name ? nullptr : &record_loaded_class(thread, loader, *found);
}

Class& load_class(JavaThread& thread, Object* loader, std::string_view name) {
  Object* cause = nullptr;
  try {
    if (Class* found = find_class(thread, loader, name)) return *found;
  } catch (const Thrown&) {
    if (!is_pending(thread, "java/lang/ClassNotFoundException")) throw;
    cause = take_exception(thread);
  }
  throw_with_cause(thread, "java/lang/NoClassDefFoundError", name, cause);
}

Class& load_type(JavaThread& thread, Object* loader, std::string_view descriptor) {
  const BasicType type = basic_type_of(descriptor);
  return type == BasicType::reference ? load_class(thread, loader, class_name_in(descriptor)) : primitive_class(type);
}

Class& define_class(JavaThread& thread, base::Bytes bytes, const Definition& definition) {
  Class& klass = create_unnamed(thread, std::move(bytes), definition);
  if (klass.is_hidden) {
    if (definition.lives_with_loader && !klass.is_permanent)
      on_first_node<&attach_to_loader>(thread, klass.loader, klass.mirror);
    return klass;
  }
  const Class* recorded = klass.loader == nullptr ? on_first_node<&record_boot_class>(thread, &klass)
                                                  : &record_loaded_class(thread, klass.loader, klass);
  if (recorded != &klass) {
    throw_new(thread, "java/lang/LinkageError", "loader {} attempted duplicate class definition for {}. ({})",
              jdk::describe_loader(klass.loader), klass.java_name(), jdk::describe_location(klass));
  }
  return klass;
}

}  // namespace cojvm::vm
