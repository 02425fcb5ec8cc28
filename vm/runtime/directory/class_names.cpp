#include "vm/runtime/directory/class_names.hpp"

namespace cojvm::vm {

Class* ClassNames::find(Object* loader, std::string_view name) {
  const std::lock_guard lock(mutex_);
  const auto names = by_loader_.find(loader);
  if (names == by_loader_.end()) return nullptr;
  const auto found = names->second.find(name);
  return found == names->second.end() ? nullptr : found->second;
}

Class& ClassNames::enter(Object* loader, Class& klass) {
  const std::lock_guard lock(mutex_);
  return *by_loader_[loader].try_emplace(klass.name, &klass).first->second;
}

void ClassNames::for_each_loader(const heap::ObjectVisitor& visit) {
  const std::lock_guard lock(mutex_);
  for (const auto& [loader, names] : by_loader_) visit(loader);
}

void ClassNames::forget(const Deaths& deaths) {
  const std::lock_guard lock(mutex_);
  std::erase_if(by_loader_, [&](const auto& entry) { return deaths.include(entry.first); });
}

Class* ConstrainedNames::shared_class(Object* loader, std::string_view name) {
  const LoaderConstraints::Group* group = constraints_.group_of(loader, name);
  if (group == nullptr) return find(loader, name);
  for (Object* member : *group) {
    if (Class* loaded = find(member, name)) return loaded;
  }
  return nullptr;
}

Class* ConstrainedNames::enter(Object* loader, Class& klass) {
  const std::lock_guard lock(mutex_);
  if (Class* earlier = find(loader, klass.name)) return earlier;
  const Class* required = shared_class(loader, klass.name);
  return required == nullptr || required == &klass ? &names_.enter(loader, klass) : nullptr;
}

bool ConstrainedNames::constrain(Object* first, Object* second, std::string_view name) {
  const std::lock_guard lock(mutex_);
  const Class* seen_by_first = shared_class(first, name);
  const Class* seen_by_second = shared_class(second, name);
  if (seen_by_first != nullptr && seen_by_second != nullptr && seen_by_first != seen_by_second) return false;
  // A loader that sees the class only through another is free again when that one dies.
  if (find(first, name) == nullptr || find(second, name) == nullptr) constraints_.join(first, second, name);
  return true;
}

void ConstrainedNames::for_each_loader(const heap::ObjectVisitor& visit) {
  const std::lock_guard lock(mutex_);
  constraints_.for_each_loader(visit);
  names_.for_each_loader(visit);
}

void ConstrainedNames::forget(const Deaths& deaths) {
  const std::lock_guard lock(mutex_);
  constraints_.remove_loaders([&](Object* loader) { return deaths.include(loader); });
  names_.forget(deaths);
}

}  // namespace cojvm::vm
