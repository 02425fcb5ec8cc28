#include "vm/classfile/descriptor.hpp"

namespace cojvm::vm {
namespace {

constexpr std::size_t kMaxDimensions = 255;

/// The length of the field descriptor at the front of `text`; zero if there is none.
std::size_t descriptor_length(std::string_view text) {
  const std::size_t dimensions = text.find_first_not_of('[');
  if (dimensions > kMaxDimensions) return 0;
  if (text[dimensions] != 'L') {
    return std::string_view("ZBCSIJFD").find(text[dimensions]) == std::string_view::npos ? 0 : dimensions + 1;
  }
  const std::size_t end = text.find(';', dimensions);
  return end == std::string_view::npos ? 0 : end + 1;
}

}  // namespace

Signature::Signature(std::string_view descriptor) {
  descriptor.remove_prefix(1);
  while (descriptor[0] != ')') {
    parameters.push_back(descriptor.substr(0, descriptor_length(descriptor)));
    descriptor.remove_prefix(parameters.back().size());
  }
  result = descriptor.substr(1);
}

unsigned parameter_slots(std::string_view descriptor) {
  unsigned slots = 0;
  for (descriptor.remove_prefix(1); descriptor[0] != ')'; descriptor.remove_prefix(descriptor_length(descriptor))) {
    slots += slots_of(basic_type_of(descriptor));
  }
  return slots;
}

bool is_class_name(std::string_view name) {
  char previous = '/';
  for (const char letter : name) {
    if (letter == '.' || letter == ';' || letter == '[' || (letter == '/' && previous == '/')) return false;
    previous = letter;
  }
  return previous != '/';
}

bool is_field_name(std::string_view name) {
  for (const char letter : name) {
    if (letter == '.' || letter == ';' || letter == '[' || letter == '/') return false;
  }
  return !name.empty();
}

bool is_method_name(std::string_view name) {
  if (name == "<init>" || name == "<clinit>") return true;
  return is_field_name(name) && name.find('<') == std::string_view::npos && name.find('>') == std::string_view::npos;
}

bool is_field_descriptor(std::string_view descriptor) {
  if (descriptor.empty() || descriptor_length(descriptor) != descriptor.size()) return false;
  if (descriptor.back() != ';') return true;
  descriptor.remove_prefix(descriptor.find('L') + 1);
  descriptor.remove_suffix(1);
  return is_class_name(descriptor);
}

bool is_method_descriptor(std::string_view descriptor) {
  if (!descriptor.starts_with('(')) return false;
  descriptor.remove_prefix(1);
  while (!descriptor.starts_with(')')) {
    const std::string_view parameter = descriptor.substr(0, descriptor_length(descriptor));
    if (!is_field_descriptor(parameter)) return false;
    descriptor.remove_prefix(parameter.size());
  }
  return descriptor == ")V" || is_field_descriptor(descriptor.substr(1));
}

}  // namespace cojvm::vm
