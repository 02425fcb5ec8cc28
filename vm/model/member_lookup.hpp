#pragma once

// Looking members up in a class and its supertypes, as in JVMS 5.4.3. No access checks, and no Java runs.

#include "vm/model/class.hpp"

namespace cojvm::vm {

Field* find_field(Class& klass, std::string_view name, std::string_view descriptor);
Method* find_method(Class& klass, std::string_view name, std::string_view descriptor);

/// The method that a virtual or interface call of `resolved` runs on an instance of `receiver`. Null if the call must
/// fail.
Method* find_selected_method(Class& receiver, Method& resolved);
/// The two places where it looks for an interface's method: the nearest class, and else the most specific interfaces.
Method* class_implementation(Class& receiver, const Method& resolved);
std::vector<Method*> default_methods(const Class& klass, const Method& resolved);

/// Fills in what follows from a method's name, descriptor and flags.
void describe_method(Method& method, const Member& member);

}  // namespace cojvm::vm
