#pragma once

#include <map>
#include <mutex>
#include <optional>
#include <set>

#include "vm/runtime/classes/unloading.hpp"

namespace cojvm::vm {

/// Which module each package of each loader belongs to. A module's object is attached to its loader.
class ModuleTable {
 public:
  struct NamedModule {
    Object* object = nullptr;
    std::string name;
  };

  /// Enters all of the module or nothing. Returns what stands in its way, if anything.
  std::optional<std::string> enter(Object* loader, const NamedModule& module, const std::vector<std::string>& packages);
  /// The module that a class of this package belongs to; null for the unnamed one, which has the package from now on.
  Object* claim_package(Object* loader, std::string_view package);
  /// Empty if none of the loader's named modules has the package.
  NamedModule module_with(Object* loader, std::string_view package);

  /// The packages from which the boot loader has read a class, each with where that was.
  void note_system_package(std::string_view package, const std::string& location);
  std::map<std::string, std::string> system_packages();

  void for_each_loader(const heap::ObjectVisitor& visit);
  void forget(const Deaths& deaths);

  /// Null until the class library has defined them.
  std::atomic<Object*> base_module{nullptr};
  std::atomic<Object*> boot_unnamed_module{nullptr};

 private:
  struct OfLoader {
    std::set<std::string> module_names;
    /// The packages of its named modules, and with a null module those in which the unnamed one has a class.
    std::map<std::string, NamedModule, std::less<>> packages;
  };

  std::mutex mutex_;
  std::map<Object*, OfLoader> by_loader_;
  std::map<std::string, std::string> system_packages_;
};

}  // namespace cojvm::vm
