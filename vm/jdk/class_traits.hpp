#pragma once

// What is special about some of the JDK's classes.

#include <span>

#include "vm/model/class.hpp"

namespace cojvm::vm::jdk {

struct InjectedField {
  std::string_view name;
  std::string_view descriptor;
};

/// Instance fields that the VM adds to a class for its own use.
std::span<const InjectedField> injected_fields(const Class& klass);

/// Completes a class whose fields and methods are laid out: reference strength, hidden frames, the VM's own methods.
void apply_traits(Class& klass);

/// Finals that not even reflection may set.
bool is_trusted_final(const Field& field);
bool is_constant_field(const Field& field);
/// Once it is not zero the field never changes, and neither do the elements of an array in it.
bool is_stable(const Field& field);
bool is_always_inlined(const Method& method);
bool is_never_inlined(const Method& method);
bool is_caller_sensitive(const Method& method);
/// Reflection's generated accessors, which are exempt from verification and access checks.
bool is_magic_accessor(const Class& klass);

}  // namespace cojvm::vm::jdk
