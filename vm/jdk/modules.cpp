// Which module each package belongs to. Reads and exports need no copy here: java.lang.Module keeps them.

#include "vm/jdk/boot_class_path.hpp"
#include "vm/jdk/builtins.hpp"
#include "vm/jdk/library_repairs.hpp"
#include "vm/jdk/loaders.hpp"
#include "vm/jdk/strings.hpp"
#include "vm/runtime/classes/attachments.hpp"
#include "vm/runtime/classes/registry.hpp"
#include "vm/runtime/directory/directory.hpp"
#include "vm/runtime/roots.hpp"

namespace cojvm::vm::jdk {
namespace {

const KnownClass kModule("java/lang/Module");
const KnownField<Object*> kModuleName(kModule, "name", "Ljava/lang/String;");
const KnownField<Object*> kModuleLoader(kModule, "loader", "Ljava/lang/ClassLoader;");
const KnownMethod kCanRead(kModule, "canRead", "(Ljava/lang/Module;)Z");
const KnownMethod kIsExported(kModule, "isExported", "(Ljava/lang/String;Ljava/lang/Module;)Z");
const KnownField<Object*> kUnnamedModule(kClassLoader, "unnamedModule", "Ljava/lang/Module;");
const KnownField<Object*> kLoaderNameAndId(kClassLoader, "nameAndId", "Ljava/lang/String;");

ModuleTable& modules() { return directory().modules; }

void check_package_name(JavaThread& thread, Object* loader, std::string_view package) {
  if (is_trusted_loader(loader) || (package != "java" && !package.starts_with("java/"))) return;
  throw_new(thread, Exception::illegal_argument,
            "Class loader (instance of): {} tried to define prohibited package name: {}", describe_loader(loader),
            dotted(package));
}

void define_module(JavaThread& thread, Object* module, bool /*is_open*/, Object* /*version*/, Object* /*location*/,
                   Object* dotted_packages) {
  const ModuleTable::NamedModule named{module, to_utf8(kModuleName(module))};
  Object* loader = kModuleLoader(module);
  if (named.name == kBaseModule && modules().base_module != nullptr)
    throw_new(thread, Exception::illegal_argument, "Class loader must be the boot class loader");
  std::vector<std::string> packages;
  for (Object* name : references_in(dotted_packages)) {
    check_package_name(thread, loader, packages.emplace_back(slashed(to_utf8(name))));
  }
  attach_to_loader(thread, loader, module);
  if (const std::optional<std::string> clash = modules().enter(loader, named, packages))
    throw_new(thread, Exception::illegal_state, *clash);
  if (named.name != kBaseModule) return;
  modules().base_module = module;
  for_each_class([&](const Class& klass) {
    if (klass.mirror != nullptr) kClassModule(klass.mirror) = module;
  });
}

Object* system_package_location(JavaThread& thread, Object* name) {
  const auto packages = modules().system_packages();
  const auto found = packages.find(to_utf8(name));
  return found == packages.end() ? nullptr : new_string(thread, found->second);
}

Object* system_package_names(JavaThread& thread) {
  return kString.array_from(thread, modules().system_packages(),
                            [&](const auto& entry) { return new_string(thread, entry.first); });
}

std::string describe_module(const Class& klass) {
  Object* module = kClassModule(klass.mirror);
  if (module == nullptr) return fmt::format("module {}", kBaseModule);
  return kModuleName(module) == nullptr ? "unnamed module" : "module " + to_utf8(kModuleName(module));
}

std::string describe_location(const Class& klass) {
  return fmt::format("{} is in {} of loader {}", klass.java_name(), describe_module(klass),
                     describe_loader(klass.loader));
}

/// Tells one loader's unnamed module from another's.
std::string identify_module(const Class& klass) {
  Object* module = kClassModule(klass.mirror);
  if (kModuleName(module) != nullptr) return describe_module(klass);
  return fmt::format("unnamed module @{:#x}", identity_hash(module));
}

/// Why `from` may not use the public class `target`; empty if it may.
std::string module_obstacle(JavaThread& thread, const Class& from, const Class& target) {
  Object* own = kClassModule(from.mirror);
  Object* other = kClassModule(target.mirror);
  // Nearly every check is for java.lang, which is always exported.
  if (own == other || target.package() == "java/lang") return {};
  // An unnamed module reads every other, and all read java.base.
  const bool needs_to_read = kModuleName(own) != nullptr && other != kClassModule(kObject->mirror);
  if (needs_to_read && !kCanRead(thread, own, other).as<bool>())
    return fmt::format("{} does not read {}", identify_module(from), identify_module(target));
  const std::string package = dotted(target.package());
  if (kModuleName(other) == nullptr || kIsExported(thread, other, new_string(thread, package), own).as<bool>())
    return {};
  return fmt::format("{} does not export {} to {}", identify_module(target), package, identify_module(from));
}

const Builtins kModuleBuiltins(
    "java/lang/Module",
    {
        {"defineModule0(Ljava/lang/Module;ZLjava/lang/String;Ljava/lang/String;[Ljava/lang/Object;)V",
         central<define_module>},
        {"addReads0(Ljava/lang/Module;Ljava/lang/Module;)V", nothing},
        {"addExports0(Ljava/lang/Module;Ljava/lang/String;Ljava/lang/Module;)V", nothing},
        {"addExportsToAll0(Ljava/lang/Module;Ljava/lang/String;)V", nothing},
        {"addExportsToAllUnnamed0(Ljava/lang/Module;Ljava/lang/String;)V", nothing},
    });

const Builtins kBootLoaderBuiltins(
    "jdk/internal/loader/BootLoader",
    {
        {"setBootLoaderUnnamedModule0(Ljava/lang/Module;)V",
         central<[](Object* module) { modules().boot_unnamed_module = keep_forever(module); }>},
        {"getSystemPackageLocation(Ljava/lang/String;)Ljava/lang/String;", central<system_package_location>},
        {"getSystemPackageNames()[Ljava/lang/String;", central<system_package_names>},
    });

}  // namespace

std::optional<base::Bytes> read_boot_class(std::string_view name) {
  const std::string_view package = package_of(name);
  const std::string module =
      modules().base_module == nullptr ? std::string(kBaseModule) : modules().module_with(nullptr, package).name;
  std::optional<BootClassFile> file = module.empty() ? read_from_boot_class_path(name) : read_from_module(module, name);
  if (!file) return std::nullopt;
  modules().note_system_package(package, file->location);
  repair_boot_class(name, file->bytes);
  return std::move(file->bytes);
}

Object* module_of(const Class& klass) {
  if (klass.element().is_primitive() || modules().base_module == nullptr) return modules().base_module;
  if (Object* named = modules().claim_package(klass.loader, klass.package())) return named;
  return klass.loader == nullptr ? modules().boot_unnamed_module.load() : kUnnamedModule(klass.loader);
}

void check_module_access(JavaThread& thread, const Class& from, const Class& target, std::string_view preamble) {
  const std::string obstacle = module_obstacle(thread, from, target);
  if (obstacle.empty()) return;
  throw_new(thread, Exception::illegal_access_error, "{}class {} (in {}) cannot access class {} (in {}) because {}",
            preamble, from.java_name(), identify_module(from), target.java_name(), identify_module(target), obstacle);
}

std::string describe_loader(Object* loader) {
  return loader == nullptr ? "'bootstrap'" : to_utf8(kLoaderNameAndId(loader));
}

std::string describe_locations(const Class& first, const Class& second) {
  if (&first == &second) return describe_location(first);
  if (kClassModule(first.mirror) != kClassModule(second.mirror))
    return describe_location(first) + "; " + describe_location(second);
  return fmt::format("{} and {} are in {} of loader {}", first.java_name(), second.java_name(), describe_module(first),
                     describe_loader(first.loader));
}

}  // namespace cojvm::vm::jdk
