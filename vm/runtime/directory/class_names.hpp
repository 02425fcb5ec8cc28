#pragma once

#include <mutex>
#include <unordered_map>

#include "vm/runtime/classes/unloading.hpp"
#include "vm/runtime/directory/loader_constraints.hpp"

namespace cojvm::vm {

/// Which class each loader has under each name. A loader keeps those classes, so they die only with it.
class ClassNames {
 public:
  Class* find(Object* loader, std::string_view name);
  /// Returns the class on record, which is an earlier one of that name if there is one.
  Class& enter(Object* loader, Class& klass);

  void for_each_loader(const heap::ObjectVisitor& visit);
  void forget(const Deaths& deaths);

 private:
  std::mutex mutex_;
  std::unordered_map<Object*, std::unordered_map<std::string_view, Class*>> by_loader_;
};

/// The same, with the constraints of JVMS 5.3.4.
class ConstrainedNames {
 public:
  Class* find(Object* loader, std::string_view name) { return names_.find(loader, name); }
  /// Null if it would break a constraint.
  Class* enter(Object* loader, Class& klass);
  /// Makes the loaders agree on the name from now on. False if they disagree already.
  bool constrain(Object* first, Object* second, std::string_view name);

  void for_each_loader(const heap::ObjectVisitor& visit);
  void forget(const Deaths& deaths);

 private:
  /// The class that the loader, or one that must agree with it, has under this name.
  Class* shared_class(Object* loader, std::string_view name);

  std::mutex mutex_;  ///< Taken before that of `names_`.
  LoaderConstraints constraints_;
  ClassNames names_;
};

}  // namespace cojvm::vm
