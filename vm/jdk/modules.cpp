// Which module each package belongs to. Reads and exports need no copy here: java.lang.Module keeps them.

#include <map>
#include <mutex>
#include <set>

#include "vm/jdk/builtins.hpp"
#include "vm/jdk/libraries.hpp"
#include "vm/jdk/loaders.hpp"
#include "vm/jdk/strings.hpp"
#include "vm/runtime/classes/attachments.hpp"
#include "vm/runtime/classes/registry.hpp"
#include "vm/runtime/classes/unloading.hpp"
#include "vm/runtime/roots.hpp"

namespace cojvm::vm::jdk {
namespace {

constinit const KnownClass kModule("java/lang/Module");
constinit const KnownField<Object*> kModuleName(kModule, "name");
constinit const KnownField<Object*> kModuleLoader(kModule, "loader");
constinit const KnownMethod kCanRead(kModule, "canRead");
constinit const KnownMethod kIsExported(kModule, "isExported", "(Ljava/lang/String;Ljava/lang/Module;)");
constinit const KnownField<Object*> kUnnamedModule(kClassLoader, "unnamedModule");
constinit const KnownField<Object*> kLoaderNameAndId(kClassLoader, "nameAndId");

struct NamedModule {
  Object* object = nullptr;
  std::string name;
};

/// What has been defined to one class loader.
struct LoaderModules {
  std::set<std::string> module_names;
  /// The packages of its named modules, and with a null module those in which the unnamed one has a class.
  std::map<std::string, NamedModule, std::less<>> packages;
};

// All on the first node.
std::mutex modules_mutex;
std::map<Object*, LoaderModules> modules_by_loader;
/// The packages from which the boot loader has read a class, each with its module's name.
std::map<std::string, std::string> system_packages;
std::atomic<Object*> base_module{nullptr};
std::atomic<Object*> boot_unnamed_module{nullptr};

class ModulesOfDeadLoaders final : WeakTable {
  void visit_weak_roots(const heap::ObjectVisitor& visit) override {
    const std::lock_guard lock(modules_mutex);
    for (const auto& [loader, modules] : modules_by_loader) visit(loader);
  }

  void forget(const Deaths& deaths) override {
    const std::lock_guard lock(modules_mutex);
    std::erase_if(modules_by_loader, [&](const auto& entry) { return deaths.include(entry.first); });
  }
} modules_of_dead_loaders;

/// Enters all of the module or nothing. Returns what stands in its way, if anything.
std::optional<std::string> enter_module(Object* loader, const NamedModule& module,
                                        const std::vector<std::string>& packages) {
  const std::lock_guard lock(modules_mutex);
  LoaderModules& defined = modules_by_loader[loader];
  if (defined.module_names.contains(module.name)) return fmt::format("Module {} is already defined", module.name);
  for (const std::string& package : packages) {
    const auto taken = defined.packages.find(package);
    if (taken == defined.packages.end()) continue;
    const NamedModule& other = taken->second;
    return fmt::format("Package {} for module {} is already in {} defined to the class loader", dotted(package),
                       module.name,
                       other.object == nullptr ? "the unnamed module" : fmt::format("another module, {},", other.name));
  }
  defined.module_names.insert(module.name);
  for (const std::string& package : packages) defined.packages[package] = module;
  return std::nullopt;
}

void check_package_name(JavaThread& thread, Object* loader, std::string_view package) {
  if (is_trusted_loader(loader) || (package != "java" && !package.starts_with("java/"))) return;
  throw_new(thread, "java/lang/IllegalArgumentException",
            "Class loader (instance of): {} tried to define prohibited package name: {}", describe_loader(loader),
            dotted(package));
}

void define_module(JavaThread& thread, Object* module, bool /*is_open*/, Object* /*version*/, Object* /*location*/,
                   Object* dotted_packages) {
  const NamedModule named{module, to_utf8(kModuleName(module))};
  Object* loader = kModuleLoader(module);
  if (named.name == kBaseModule && base_module != nullptr)
    throw_new(thread, "java/lang/IllegalArgumentException", "Class loader must be the boot class loader");
  std::vector<std::string> packages;
  for (Object* name : references_in(dotted_packages)) {
    check_package_name(thread, loader, packages.emplace_back(slashed(to_utf8(name))));
  }
  attach_to_loader(thread, loader, module);
  if (const std::optional<std::string> clash = enter_module(loader, named, packages))
    throw_new(thread, "java/lang/IllegalStateException", *clash);
  if (named.name != kBaseModule) return;
  base_module = module;
  for_each_class([&](const Class& klass) {
    if (klass.mirror != nullptr) kClassModule(klass.mirror) = module;
  });
}

/// Empty if none of the boot loader's named modules has the package.
std::string boot_module_with(std::string_view package) {
  if (base_module == nullptr) return std::string(kBaseModule);
  const std::lock_guard lock(modules_mutex);
  const auto& packages = modules_by_loader[nullptr].packages;
  const auto found = packages.find(package);
  return found == packages.end() ? std::string() : found->second.name;
}

/// The module that a class of this package belongs to; null for the unnamed one, which has the package from now on.
Object* claim_package(Object* loader, std::string_view package) {
  const std::lock_guard lock(modules_mutex);
  return modules_by_loader[loader].packages[std::string(package)].object;
}

Object* system_package_location(JavaThread& thread, Object* name) {
  const std::string package = to_utf8(name);
  std::unique_lock lock(modules_mutex);
  const auto found = system_packages.find(package);
  if (found == system_packages.end()) return nullptr;
  const std::string location = "jrt:/" + found->second;
  lock.unlock();
  return new_string(thread, location);
}

Object* system_package_names(JavaThread& thread) {
  std::unique_lock lock(modules_mutex);
  const auto packages = system_packages;
  lock.unlock();
  return kString.array_from(thread, packages, [&](const auto& entry) { return new_string(thread, entry.first); });
}

std::string describe_module(const Class& klass) {
  Object* module = kClassModule(klass.mirror);
  if (module == nullptr) return fmt::format("module {}", kBaseModule);
  return kModuleName(module) == nullptr ? "unnamed module" : "module " + to_utf8(kModuleName(module));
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

const Builtins kModuleBuiltins("java/lang/Module", {
                                                       {"defineModule0", central<define_module>},
                                                       {"addReads0", nothing},
                                                       {"addExports0", nothing},
                                                       {"addExportsToAll0", nothing},
                                                       {"addExportsToAllUnnamed0", nothing},
                                                   });

const Builtins kBootLoaderBuiltins("jdk/internal/loader/BootLoader",
                                   {
                                       {"setBootLoaderUnnamedModule0",
                                        central<[](Object* module) { boot_unnamed_module = keep_forever(module); }>},
                                       {"getSystemPackageLocation", central<system_package_location>},
                                       {"getSystemPackageNames", central<system_package_names>},
                                   });

}  // namespace

std::optional<base::Bytes> read_boot_class(std::string_view name) {
  const std::string module = boot_module_with(package_of(name));
  std::optional<base::Bytes> bytes = module.empty() ? std::nullopt : read_from_image(module, name);
  const std::lock_guard lock(modules_mutex);
  if (bytes) system_packages.try_emplace(std::string(package_of(name)), module);
  return bytes;
}

Object* module_of(const Class& klass) {
  if (klass.element().is_primitive() || base_module == nullptr) return base_module;
  if (Object* named = claim_package(klass.loader, klass.package())) return named;
  return klass.loader == nullptr ? boot_unnamed_module.load() : kUnnamedModule(klass.loader);
}

void check_module_access(JavaThread& thread, const Class& from, const Class& target, std::string_view preamble) {
  const std::string obstacle = module_obstacle(thread, from, target);
  if (obstacle.empty()) return;
  throw_new(thread, "java/lang/IllegalAccessError", "{}class {} (in {}) cannot access class {} (in {}) because {}",
            preamble, from.java_name(), identify_module(from), target.java_name(), identify_module(target), obstacle);
}

std::string describe_loader(Object* loader) {
  return loader == nullptr ? "'bootstrap'" : to_utf8(kLoaderNameAndId(loader));
}

std::string describe_location(const Class& klass) {
  return fmt::format("{} is in {} of loader {}", klass.java_name(), describe_module(klass),
                     describe_loader(klass.loader));
}

std::string describe_locations(const Class& first, const Class& second) {
  if (kClassModule(first.mirror) != kClassModule(second.mirror))
    return describe_location(first) + "; " + describe_location(second);
  return fmt::format("{} and {} are in {} of loader {}", first.java_name(), second.java_name(), describe_module(first),
                     describe_loader(first.loader));
}

}  // namespace cojvm::vm::jdk
