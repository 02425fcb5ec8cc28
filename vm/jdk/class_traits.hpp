#pragma once

// What is special about some of the JDK's classes.

#include <span>

#include "vm/model/layout.hpp"

namespace cojvm::vm::jdk {

/// These three are as in Library.
bool is_contended(const ClassFile& file);
std::span<const InjectedField> injected_fields(std::string_view class_name);
void apply_traits(Class& klass);

/// Finals that not even reflection may set.
bool is_trusted_final(const Field& field);
bool is_caller_sensitive(const Method& method);

}  // namespace cojvm::vm::jdk
