// The registry's record of which class each loader has under each name.

#include <mutex>
#include <unordered_map>

#include "vm/jdk/loaders.hpp"
#include "vm/runtime/classes/attachments.hpp"
#include "vm/runtime/classes/registry.hpp"
#include "vm/runtime/classes/unloading.hpp"
#include "vm/runtime/cluster/calls.hpp"
#include "vm/runtime/directory/loader_constraints.hpp"

namespace cojvm::vm {
namespace {

std::mutex names_mutex;
std::unordered_map<Object*, std::unordered_map<std::string_view, Class*>> names_by_loader;
std::mutex constraints_mutex;  ///< Taken before names_mutex.
LoaderConstraints constraints;

/// A loader keeps the classes that it has names for, so those die only with it.
class DeadLoaders final : WeakTable {
  void visit_weak_roots(const heap::ObjectVisitor& visit) override {
    const std::scoped_lock lock(constraints_mutex, names_mutex);
    constraints.for_each_loader(visit);
    for (const auto& [loader, names] : names_by_loader) visit(loader);
  }

  void forget(const Deaths& deaths) override {
    const std::scoped_lock lock(constraints_mutex, names_mutex);
    constraints.remove_loaders([&](Object* loader) { return deaths.include(loader); });
    std::erase_if(names_by_loader, [&](const auto& entry) { return deaths.include(entry.first); });
  }
} dead_loaders;

Class* look_up_name(JavaThread& /*thread*/, Object* loader, std::string_view name) {
  return find_cached_class(loader, name);
}

Class* enter_name(Object* loader, Class* klass) {
  const std::lock_guard lock(names_mutex);
  return names_by_loader[loader].try_emplace(klass->name, klass).first->second;
}

/// The class that the loader, or one that must agree with it, has loaded under this name, if any.
Class* shared_class(Object* loader, std::string_view name) {
  const LoaderConstraints::Group* group = constraints.group_of(loader, name);
  if (group == nullptr) return find_cached_class(loader, name);
  for (Object* member : *group) {
    if (Class* loaded = find_cached_class(member, name)) return loaded;
  }
  return nullptr;
}

Class* enter_constrained_name(JavaThread& thread, Object* loader, Class* klass) {
  if (!klass->is_permanent && find_cached_class(loader, klass->name) == nullptr)
    attach_to_loader(thread, loader, klass->mirror);
  {
    const std::lock_guard lock(constraints_mutex);
    const Class* required = shared_class(loader, klass->name);
    if (required == nullptr || required == klass || find_cached_class(loader, klass->name) != nullptr)
      return enter_name(loader, klass);
  }
  throw_new(thread, "java/lang/LinkageError",
            "loader constraint violation: loader {} wants to load class {}. A different class with the same name was "
            "previously loaded",
            jdk::describe_loader(loader), klass->java_name());
}

bool add_constraint(JavaThread& /*thread*/, Object* first, Object* second, std::string_view name) {
  const std::lock_guard lock(constraints_mutex);
  const Class* seen_by_first = shared_class(first, name);
  const Class* seen_by_second = shared_class(second, name);
  if (seen_by_first != nullptr && seen_by_second != nullptr) return seen_by_first == seen_by_second;
  constraints.join(first, second, name);
  return true;
}

}  // namespace

void constrain_loaders(JavaThread& thread, Object* user, const Member& member) {
  Object* owner = member.owner->loader;
  for (std::string_view rest = member.descriptor; user != owner && rest.find('L') != std::string_view::npos;) {
    rest.remove_prefix(rest.find('L') + 1);
    const std::string_view name = rest.substr(0, rest.find(';'));
    rest.remove_prefix(name.size());
    // Only the JDK defines classes in java.*.
    if (name.starts_with("java/") || ask_first_node<&add_constraint>(thread, user, owner, name)) continue;
    throw_new(thread, "java/lang/LinkageError",
              "loader constraint violation: for {}.{}, loaders {} and {} have different Class objects for the type {}",
              member.owner->java_name(), member.name, jdk::describe_loader(user), jdk::describe_loader(owner),
              dotted(name));
  }
}

Class* find_cached_class(Object* loader, std::string_view name) {
  const std::lock_guard lock(names_mutex);
  const auto names = names_by_loader.find(loader);
  if (names == names_by_loader.end()) return nullptr;
  const auto found = names->second.find(name);
  return found == names->second.end() ? nullptr : found->second;
}

Class* find_loaded_class(JavaThread& thread, Object* loader, std::string_view name) {
  Class* found = find_cached_class(loader, name);
  if (found != nullptr || the_vm.is_first_node) return found;
  found = ask_first_node<&look_up_name>(thread, loader, name);
  return found == nullptr ? nullptr : enter_name(loader, found);
}

Class& record_loaded_class(JavaThread& thread, Object* loader, Class& klass) {
  // The boot loader defines on the first node only, so for it the other nodes are just caching an answer.
  Class* recorded = loader == nullptr ? &klass : on_first_node<&enter_constrained_name>(thread, loader, &klass);
  return *enter_name(loader, recorded);
}

}  // namespace cojvm::vm
