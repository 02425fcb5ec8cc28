#pragma once

// Names as the class file spells them, and as people read them.

#include <string>
#include <string_view>

#include "vm/classfile/descriptor.hpp"

namespace cojvm::vm {

std::string dotted(std::string_view name);
std::string slashed(std::string_view name);
std::string_view package_of(std::string_view class_name);
/// As in "int".
std::string_view primitive_name(BasicType type);
/// The name that a class entry would hold for this reference type.
std::string_view class_name_in(std::string_view descriptor);
/// As in "java.lang.String[]".
std::string readable_type(std::string_view descriptor);
/// As in "int Owner.name(long, byte[])"; the qualifier may be empty.
std::string readable_method(std::string_view qualifier, std::string_view name, std::string_view descriptor);

/// As in "long, byte[]".
std::string readable_parameters(std::string_view descriptor);

}  // namespace cojvm::vm
