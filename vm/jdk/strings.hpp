#pragma once

#include <string>

#include "vm/runtime/interned_strings.hpp"

namespace cojvm::vm::jdk {

/// From modified or standard UTF-8; a stray byte stands for itself.
std::u16string from_utf8(std::string_view utf8);
Object* new_string(JavaThread& thread, std::string_view utf8);
Object* new_string(JavaThread& thread, std::u16string_view text);

std::int32_t string_length(Object* string);
std::u16string string_chars(Object* string, std::int32_t start, std::int32_t count);
/// In modified UTF-8.
std::string to_utf8(std::u16string_view text);
std::string to_utf8(Object* string);
/// For people to read.
std::string to_standard_utf8(Object* string);

}  // namespace cojvm::vm::jdk
