#include "vm/model/class.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace cojvm::vm {
namespace {

template <typename Members>
auto* find_member(Members& members, std::string_view name, std::string_view descriptor) {
  const auto found = std::ranges::find_if(
      members, [&](const Member& member) { return member.name == name && member.descriptor == descriptor; });
  return found == members.end() ? nullptr : &*found;
}

}  // namespace

bool Method::is_overridable() const {
  return !has(flag::kStatic | flag::kPrivate | flag::kFinal) && !owner->is_final() && name[0] != '<';
}

std::string Method::qualified_name() const { return fmt::format("{}.{}{}", owner->java_name(), name, descriptor); }

std::string Method::readable_signature(std::string_view qualifier) const {
  return readable_method(qualifier, name, descriptor);
}

bool Class::is_subtype_by_search(const Class& other) const {
  if (this == &other) return true;
  if (other.is_interface())
    return std::ranges::find(interface_tables, &other, &InterfaceTable::interface) != interface_tables.end();
  if (other.is_array()) return is_array() && component->is_subtype_of(*other.component);
  const Class* ancestor = super;
  while (ancestor != nullptr && ancestor != &other) ancestor = ancestor->super;
  return ancestor != nullptr;
}

Field* Class::declared_field(std::string_view field_name, std::string_view descriptor) {
  return find_member(fields, field_name, descriptor);
}

Method* Class::declared_method(std::string_view method_name, std::string_view descriptor) {
  return find_member(methods, method_name, descriptor);
}

const Class& Class::element() const { return is_array() ? component->element() : *this; }

std::string Class::java_name() const {
  std::string result = dotted(name);
  if (element().is_hidden) result[result.rfind('+')] = '/';
  return result;
}

std::string Class::descriptor() const {
  if (is_primitive()) return {static_cast<char>(type)};
  return is_array() ? name : fmt::format("L{};", name);
}

std::string_view Class::package() const { return package_of(element().name); }

bool in_same_package(const Class& first, const Class& second) {
  return first.loader == second.loader && first.package() == second.package();
}

}  // namespace cojvm::vm
