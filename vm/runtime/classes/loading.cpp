#include "vm/runtime/classes/loading.hpp"

#include <algorithm>

#include "vm/classfile/spec_names.hpp"
#include "vm/runtime/classes/access.hpp"
#include "vm/runtime/classes/attachments.hpp"
#include "vm/runtime/classes/registry.hpp"
#include "vm/runtime/cluster/calls.hpp"
#include "vm/runtime/library.hpp"

namespace cojvm::vm {
namespace {

/// A class whose supertypes this thread is loading. Meeting one again means that it is its own supertype.
class Underway {
 public:
  Underway(JavaThread& thread, Object* loader, std::string_view name)
      : loader_(loader), name_(name), outer_(innermost) {
    for (const Underway* other = outer_; other != nullptr; other = other->outer_) {
      if (other->loader_ == loader && other->name_ == name) throw_new(thread, Exception::class_circularity_error, name);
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
  check_class_version(bytes, the_vm.options->java_release, the_vm.options->enables_preview);
  return std::make_unique<ClassFile>(std::move(bytes));
} catch (const UnsupportedVersion& error) {
  throw_new(thread, Exception::unsupported_class_version_error, "{} {}", name.empty() ? "<Unknown>" : name,
            error.what());
} catch (const MalformedClass& error) {
  const std::string_view cause = error.what();
  if (cause.starts_with("Truncated")) throw_new(thread, Exception::class_format_error, cause);
  throw_new(thread, Exception::class_format_error, "{} in class file {}", cause, name.empty() ? "<Unknown>" : name);
}

bool permits(const Class& supertype, std::string_view name) {
  const Attributes& attributes = supertype.file->attributes;
  if (supertype.file->major_version < 61 || !attributes.find("PermittedSubclasses")) return true;
  return std::ranges::any_of(ClassFile::index_list(attributes, "PermittedSubclasses"),
                             [&](std::uint16_t index) { return supertype.pool().class_name(index) == name; });
}

enum class Supertype : std::uint8_t { class_, interface };

Class& load_supertype(JavaThread& thread, const Definition& definition, std::string_view subclass,
                      std::string_view name, Supertype expected) {
  const bool as_interface = expected == Supertype::interface;
  constexpr auto kError = Exception::incompatible_class_change_error;
  Class& supertype = load_class(thread, definition.loader, name);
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
    throw_new(thread, Exception::illegal_access_error, "class {} cannot access its {} {}", dotted(subclass),
              as_interface ? "superinterface" : "superclass", dotted(name));
  }
  return supertype;
}

void check_supertype_modules(JavaThread& thread, const Class& klass) {
  if (klass.super != nullptr)
    the_vm.library->check_module_access(thread, klass, *klass.super, "superclass access check failed: ");
  for (const Class* interface : klass.interfaces) {
    the_vm.library->check_module_access(thread, klass, *interface, "superinterface check failed: ");
  }
}

Class& create_unnamed(JavaThread& thread, base::Bytes bytes, const Definition& definition) {
  if (!definition.is_hidden) the_vm.library->transform_class(thread, definition, bytes);
  std::unique_ptr<const ClassFile> file = parse(thread, std::move(bytes), definition.name);
  const std::string name(definition.name.empty() ? file->name : definition.name);
  if (!definition.is_hidden && name != file->name) {
    throw_new(thread, Exception::no_class_def_found_error, "{} (wrong name: {})", file->name, name);
  }
  if (definition.loader != nullptr && !definition.is_jdk && name.starts_with(spec::kPlatformPrefix)) {
    throw_new(thread, Exception::security, "Prohibited package name: {}", dotted(package_of(name)));
  }
  const Underway underway(thread, definition.loader, name);
  Blueprint blueprint{.name = name, .nest_host = definition.nest_host};
  blueprint.origin = {
      .loader = definition.loader,
      .is_hidden = definition.is_hidden,
      .is_jdk = definition.is_jdk,
      .is_permanent = definition.lives_with_loader && the_vm.library->is_built_in_loader(definition.loader)};
  for (const std::string_view interface : file->interface_names) {
    blueprint.interfaces.push_back(&load_supertype(thread, definition, name, interface, Supertype::interface));
  }
  if (!file->super_name.empty())
    blueprint.super = &load_supertype(thread, definition, name, file->super_name, Supertype::class_);
  blueprint.file = std::move(file);
  Class& klass = create_class(thread, std::move(blueprint));
  if (!definition.is_jdk) check_supertype_modules(thread, klass);
  if (definition.protection_domain != nullptr)
    the_vm.library->set_protection_domain(klass, definition.protection_domain);
  return klass;
}

Class* record_boot_class(JavaThread& thread, Class* klass) { return &record_loaded_class(thread, nullptr, *klass); }

Class* load_boot_class(JavaThread& thread, std::string_view name) {
  if (Class* loaded = find_cached_class(nullptr, name)) return loaded;
  std::optional<base::Bytes> bytes = the_vm.library->read_boot_class(name);
  if (!bytes) return nullptr;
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
    found = the_vm.library->ask_loader(thread, loader, name);
  }
  return found == nullptr || found->name != name ? nullptr : &record_loaded_class(thread, loader, *found);
}

Class& load_class(JavaThread& thread, Object* loader, std::string_view name) {
  Object* cause = nullptr;
  try {
    if (Class* found = find_class(thread, loader, name)) return *found;
  } catch (const Thrown&) {
    if (!is_pending(thread, Exception::class_not_found)) throw;
    cause = take_exception(thread);
  }
  throw_with_cause(thread, Exception::no_class_def_found_error, name, cause);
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
    throw_new(thread, Exception::linkage_error, "loader {} attempted duplicate class definition for {}. ({})",
              the_vm.library->describe_loader(klass.loader), klass.java_name(),
              the_vm.library->describe_locations(klass, klass));
  }
  return klass;
}

}  // namespace cojvm::vm
