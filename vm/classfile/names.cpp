#include "vm/classfile/names.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>

namespace cojvm::vm {
namespace {

std::string replaced(std::string_view text, char from, char to) {
  std::string result(text);
  std::ranges::replace(result, from, to);
  return result;
}

}  // namespace

std::string dotted(std::string_view name) { return replaced(name, '/', '.'); }
std::string slashed(std::string_view name) { return replaced(name, '.', '/'); }

std::string_view package_of(std::string_view class_name) {
  const std::size_t end = class_name.rfind('/');
  return class_name.substr(0, end == std::string_view::npos ? 0 : end);
}

std::string_view primitive_name(BasicType type) {
  static constexpr std::array kNames{"boolean", "byte", "char", "short", "int", "long", "float", "double", "void"};
  return kNames.at(kPrimitiveLetters.find(static_cast<char>(type)));
}

std::string_view class_name_in(std::string_view descriptor) {
  return descriptor[0] == 'L' ? descriptor.substr(1, descriptor.size() - 2) : descriptor;
}

std::string readable_type(std::string_view descriptor) {
  if (descriptor[0] == '[') return readable_type(descriptor.substr(1)) + "[]";
  return descriptor[0] == 'L' ? dotted(class_name_in(descriptor))
                              : std::string(primitive_name(basic_type_of(descriptor)));
}

std::string readable_parameters(std::string_view descriptor) {
  std::string parameters;
  for (const std::string_view parameter : Signature(descriptor).parameters) {
    parameters += (parameters.empty() ? "" : ", ") + readable_type(parameter);
  }
  return parameters;
}

std::string readable_method(std::string_view qualifier, std::string_view name, std::string_view descriptor) {
  return fmt::format("{} {}{}{}({})", readable_type(Signature(descriptor).result), qualifier,
                     qualifier.empty() ? "" : ".", name, readable_parameters(descriptor));
}

}  // namespace cojvm::vm
