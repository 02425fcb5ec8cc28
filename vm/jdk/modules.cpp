// Which module each package belongs to. Reads and exports need no copy here: java.lang.Module keeps them.

#include <map>
#include <mutex>

#include "vm/classes/registry.hpp"
#include "vm/jdk/builtins.hpp"
#include "vm/jdk/libraries.hpp"
#include "vm/jdk/loaders.hpp"
#include "vm/jdk/strings.hpp"
#include "vm/runtime/roots.hpp"

namespace cojvm::vm::jdk {
namespace {

constinit const KnownClass kModule("java/lang/Module");
constinit const KnownField<Object*> kModuleName(kModule, "name");
constinit const KnownField<Object*> kModuleLoader(kModule, "loader");
constinit const KnownMethod kIsExported(kModule, "isExported", "(Ljava/lang/String;Ljava/lang/Module;)");
constinit const KnownField<Object*> kUnnamedModule(kClassLoader, "unnamedModule");
constinit const KnownField<Object*> kLoaderNameAndId(kClassLoader, "nameAndId");

struct NamedModule {
  Object* object = nullptr;
  std::string name;
};

std::mutex packages_mutex;
std::map<std::pair<Object*, std::string>, NamedModule> modules_by_package;
std::atomic<Object*> base_module{nullptr};
std::atomic<Object*> boot_unnamed_module{nullptr};

NamedModule module_with_package(Object* loader, std::string_view package) {
  const std::lock_guard lock(packages_mutex);
  const auto found = modules_by_package.find({loader, std::string(package)});
  return found == modules_by_package.end() ? NamedModule{} : found->second;
}

void define_module(JavaThread& thread, Object* module, bool /*is_open*/, Object* /*version*/, Object* /*location*/,
                   Object* packages) {
  const NamedModule named{keep_forever(module), to_utf8(kModuleName(module))};
  Object* loader = kModuleLoader(module);
  for (Object* dotted_name : references_in(packages)) {
    const std::string package = slashed(to_utf8(dotted_name));
    if (const NamedModule other = module_with_package(loader, package); other.object != nullptr) {
      throw_new(thread, "java/lang/IllegalStateException",
                "Package {} for module {} is already in another module, {}, defined to the class loader",
                dotted(package), named.name, other.name);
    }
    const std::lock_guard lock(packages_mutex);
    modules_by_package[{loader, package}] = named;
  }
  if (loader != nullptr || named.name != kBaseModule) return;
  base_module = module;
  for_each_class([&](const Class& klass) {
    if (klass.mirror != nullptr) kClassModule(klass.mirror) = module;
  });
}

Object* system_package_location(JavaThread& thread, Object* package) {
  const NamedModule module = module_with_package(nullptr, to_utf8(package));
  return module.object == nullptr ? nullptr : new_string(thread, "jrt:/" + module.name);
}

Object* system_package_names(JavaThread& thread) {
  std::vector<std::string_view> names;
  for_each_class([&](const Class& klass) {
    if (klass.loader == nullptr && klass.file) names.push_back(klass.package());
  });
  std::ranges::sort(names);
  names.erase(std::ranges::unique(names).begin(), names.end());
  return kString.array_from(thread, names, [&](std::string_view name) { return new_string(thread, name); });
}

std::string describe_module(const Class& klass) {
  Object* module = kClassModule(klass.mirror);
  if (module == nullptr) return fmt::format("module {}", kBaseModule);
  return kModuleName(module) == nullptr ? "unnamed module" : "module " + to_utf8(kModuleName(module));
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
  if (base_module == nullptr) return read_from_image(std::string(kBaseModule), name);
  const NamedModule module = module_with_package(nullptr, package_of(name));
  return module.object == nullptr ? std::nullopt : read_from_image(module.name, name);
}

Object* module_of(const Class& klass) {
  if (klass.element().is_primitive() || base_module == nullptr) return base_module;
  if (Object* named = module_with_package(klass.loader, klass.package()).object) return named;
  return klass.loader == nullptr ? boot_unnamed_module.load() : kUnnamedModule(klass.loader);
}

void check_module_access(JavaThread& thread, const Class& from, const Class& target) {
  Object* own = kClassModule(from.mirror);
  Object* other = kClassModule(target.mirror);
  // Nearly every check is for java.lang, which is always exported.
  if (own == other || kModuleName(other) == nullptr || target.package() == "java/lang") return;
  const std::string package = dotted(target.package());
  if (kIsExported(thread, other, new_string(thread, package), own).as<bool>()) return;
  throw_new(thread, "java/lang/IllegalAccessError",
            "class {0} (in {1}) cannot access class {2} (in {3}) because {3} does not export {4} to {1}",
            from.java_name(), describe_module(from), target.java_name(), describe_module(target), package);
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
