// Asks the directory which class a loader has under a name, and caches the answers.

#include "vm/classfile/spec_names.hpp"
#include "vm/runtime/classes/attachments.hpp"
#include "vm/runtime/classes/registry.hpp"
#include "vm/runtime/classes/unloading.hpp"
#include "vm/runtime/cluster/calls.hpp"
#include "vm/runtime/directory/directory.hpp"
#include "vm/runtime/library.hpp"

namespace cojvm::vm {
namespace {

/// Empty on the first node.
struct NameCache final : WeakTable {
  void visit_weak_roots(const heap::ObjectVisitor& visit) override { names.for_each_loader(visit); }
  void forget(const Deaths& deaths) override { names.forget(deaths); }

  ClassNames names;
} cache;

Class* look_up_name(JavaThread& /*thread*/, Object* loader, std::string_view name) {
  return directory().class_names.find(loader, name);
}

Class* enter_name(JavaThread& thread, Object* loader, Class* klass) {
  if (!klass->is_permanent && look_up_name(thread, loader, klass->name) == nullptr)
    attach_to_loader(thread, loader, klass->mirror);
  if (Class* recorded = directory().class_names.enter(loader, *klass)) return recorded;
  throw_new(thread, Exception::linkage_error,
            "loader constraint violation: loader {} wants to load class {}. A different class with the same name was "
            "previously loaded",
            the_vm.library->describe_loader(loader), klass->java_name());
}

bool add_constraint(JavaThread& /*thread*/, Object* first, Object* second, std::string_view name) {
  return directory().class_names.constrain(first, second, name);
}

}  // namespace

void constrain_loaders(JavaThread& thread, Object* user, const Member& member) {
  Object* owner = member.owner->loader;
  for (std::string_view rest = member.descriptor; user != owner && rest.find('L') != std::string_view::npos;) {
    rest.remove_prefix(rest.find('L') + 1);
    const std::string_view name = rest.substr(0, rest.find(';'));
    rest.remove_prefix(name.size());
    // Only the JDK defines classes in java.*.
    if (name.starts_with(spec::kPlatformPrefix) || ask_first_node<&add_constraint>(thread, user, owner, name)) continue;
    throw_new(thread, Exception::linkage_error,
              "loader constraint violation: for {}.{}, loaders {} and {} have different Class objects for the type {}",
              member.owner->java_name(), member.name, the_vm.library->describe_loader(user),
              the_vm.library->describe_loader(owner), dotted(name));
  }
}

Class* find_cached_class(Object* loader, std::string_view name) {
  return the_vm.is_first_node ? directory().class_names.find(loader, name) : cache.names.find(loader, name);
}

Class* find_loaded_class(JavaThread& thread, Object* loader, std::string_view name) {
  Class* found = find_cached_class(loader, name);
  if (found != nullptr || the_vm.is_first_node) return found;
  found = ask_first_node<&look_up_name>(thread, loader, name);
  return found == nullptr ? nullptr : &cache.names.enter(loader, *found);
}

Class& record_loaded_class(JavaThread& thread, Object* loader, Class& klass) {
  if (the_vm.is_first_node) return *enter_name(thread, loader, &klass);
  // The boot loader defines on the first node only, so for it the other nodes are just caching an answer.
  return cache.names.enter(loader, loader == nullptr ? klass : *on_first_node<&enter_name>(thread, loader, &klass));
}

}  // namespace cojvm::vm
