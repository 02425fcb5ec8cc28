#include "vm/runtime/directory/directory.hpp"

#include "vm/runtime/vm.hpp"

namespace cojvm::vm {

void Directory::visit_weak_roots(const heap::ObjectVisitor& visit) {
  class_names.for_each_loader(visit);
  modules.for_each_loader(visit);
  interned_strings.for_each_object(visit);
}

void Directory::forget(const Deaths& deaths) {
  class_names.forget(deaths);
  modules.forget(deaths);
  interned_strings.remove_if([&](const std::string&, Object* string) { return deaths.include(string); });
  if (deaths.classes().empty()) return;
  link_outcomes.remove_if([&](const LinkKey& key, Object*) { return deaths.include(key.owner); });
  // The statistics name classes by id until the end.
  if (wants_statistics()) return;
  for (const Class* klass : deaths.classes()) class_ids.give_back(klass->id);
}

Directory& directory() {
  COJVM_CHECK(the_vm.directory != nullptr, "only the first node has the directory");
  return *the_vm.directory;
}

}  // namespace cojvm::vm
