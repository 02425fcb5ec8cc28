#pragma once

// How a node comes by its classes. The first node gives out ids and makes mirrors; the others ask it for what they
// meet, and build the same.

#include <functional>

#include "vm/model/layout.hpp"
#include "vm/runtime/java_thread.hpp"

namespace cojvm::vm {

/// Makes a class from a checked class file whose supertypes are loaded, and gives it an id. It has no name in any
/// loader yet.
Class& create_class(JavaThread& thread, Blueprint blueprint);
Class& primitive_class(BasicType type);

/// The class that `loader` is on record as having loaded under this name.
Class* find_loaded_class(JavaThread& thread, Object* loader, std::string_view name);
/// The same, but only asks this node's cache.
Class* find_cached_class(Object* loader, std::string_view name);
/// Puts the class on record for the loader, unless another of its name already is. Returns the one on record.
/// Throws LinkageError if that breaks a loader constraint.
Class& record_loaded_class(JavaThread& thread, Object* loader, Class& klass);

/// JVMS 5.3.4: each class that the member's descriptor names must be the same for `user` as for the member's owner, now
/// and whenever they load it. Throws LinkageError.
void constrain_loaders(JavaThread& thread, Object* user, const Member& member);

/// On the first node, before anything else: loads java.lang.Class, and gives mirrors to the classes it needed.
void create_first_classes(JavaThread& thread);
/// The classes that this node has met, in the order of their ids. The first node has met all.
void for_each_class(const std::function<void(Class&)>& visit);

}  // namespace cojvm::vm
