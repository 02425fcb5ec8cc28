#pragma once

// Looking members up in a class and its supertypes, as in JVMS 5.4.3. No access checks, and no Java runs.

#include "vm/runtime/java_thread.hpp"

namespace cojvm::vm {

Field* find_field(Class& klass, std::string_view name, std::string_view descriptor);
Method* find_method(Class& klass, std::string_view name, std::string_view descriptor);

/// Fills in what follows from a method's name, descriptor and flags.
void describe_method(Method& method, const Member& member);
/// The Entry of abstract methods.
Value call_abstract(JavaThread& thread, Method& method, const Value* arguments) noexcept;

}  // namespace cojvm::vm
