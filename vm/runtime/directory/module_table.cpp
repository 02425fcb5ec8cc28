#include "vm/runtime/directory/module_table.hpp"

#include <fmt/core.h>

namespace cojvm::vm {

std::optional<std::string> ModuleTable::enter(Object* loader, const NamedModule& module,
                                              const std::vector<std::string>& packages) {
  const std::lock_guard lock(mutex_);
  OfLoader& defined = by_loader_[loader];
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

Object* ModuleTable::claim_package(Object* loader, std::string_view package) {
  const std::lock_guard lock(mutex_);
  return by_loader_[loader].packages[std::string(package)].object;
}

ModuleTable::NamedModule ModuleTable::module_with(Object* loader, std::string_view package) {
  const std::lock_guard lock(mutex_);
  const auto& packages = by_loader_[loader].packages;
  const auto found = packages.find(package);
  return found == packages.end() ? NamedModule{} : found->second;
}

void ModuleTable::note_system_package(std::string_view package, const std::string& location) {
  const std::lock_guard lock(mutex_);
  system_packages_.try_emplace(std::string(package), location);
}

std::map<std::string, std::string> ModuleTable::system_packages() {
  const std::lock_guard lock(mutex_);
  return system_packages_;
}

void ModuleTable::for_each_loader(const heap::ObjectVisitor& visit) {
  const std::lock_guard lock(mutex_);
  for (const auto& [loader, modules] : by_loader_) visit(loader);
}

void ModuleTable::forget(const Deaths& deaths) {
  const std::lock_guard lock(mutex_);
  std::erase_if(by_loader_, [&](const auto& entry) { return deaths.include(entry.first); });
}

}  // namespace cojvm::vm
