#include "vm/runtime/verifier/types.hpp"

#include <algorithm>

#include "vm/classfile/spec_names.hpp"
#include "vm/runtime/classes/loading.hpp"

namespace cojvm::vm::verifier {
namespace {

using spec::kObject;

bool holds_references(std::string_view name) { return name.starts_with("[L") || name.starts_with("[["); }
std::string_view component_name(std::string_view array) { return class_name_in(array.substr(1)); }

}  // namespace

Type Type::of(std::string_view descriptor) {
  switch (basic_type_of(descriptor)) {
    case BasicType::reference:
      return named(class_name_in(descriptor));
    case BasicType::long_:
      return {long_};
    case BasicType::float_:
      return {float_};
    case BasicType::double_:
      return {double_};
    default:
      return {int_};
  }
}

Class& Hierarchy::load(std::string_view name) const {
  return name == class_.file->name ? class_ : load_class(thread_, class_.loader, name);
}

bool Hierarchy::is_assignable(std::string_view from, std::string_view to) const {
  if (from == to || to == kObject) return true;
  if (to.starts_with('['))
    return holds_references(from) && holds_references(to) && is_assignable(component_name(from), component_name(to));
  if (from.starts_with('[')) return to == spec::kCloneable || to == spec::kSerializable;
  // Interfaces are checked when they are called.
  const Class& target = load(to);
  return target.is_interface() || load(from).is_subtype_of(target);
}

bool Hierarchy::is_assignable(const Type& from, const Type& to) const {
  if (to.kind != Type::object) return to.kind == Type::top || from == to;
  return from.kind == Type::null || (from.kind == Type::object && is_assignable(from.name, to.name));
}

bool Hierarchy::is_assignable(const State& from, const State& to) const {
  const auto fits = [&](const Type& given, const Type& wanted) { return is_assignable(given, wanted); };
  return std::ranges::equal(from.stack, to.stack, fits) && std::ranges::equal(from.locals, to.locals, fits) &&
         (!from.this_is_uninitialized || to.this_is_uninitialized);
}

Type Hierarchy::merge(const Type& first, const Type& second) {
  if (first == second) return first;
  if (first.kind < Type::null || second.kind < Type::null) return {};
  if (first.kind == Type::null || second.kind == Type::null) return first.kind == Type::null ? second : first;
  if (holds_references(first.name) && holds_references(second.name)) {
    return array_of(merge(Type::named(component_name(first.name)), Type::named(component_name(second.name))).name);
  }
  if (first.is_array() || second.is_array() || first.name == kObject || second.name == kObject)
    return Type::named(kObject);
  const Class& other = load(second.name);
  const Class* common = &load(first.name);
  while (common->is_interface() || !other.is_subtype_of(*common)) common = common->super;
  return Type::named(common->file->name);
}

Type Hierarchy::array_of(std::string_view class_name) {
  return Type::named(made_names_.emplace_back(class_name.starts_with('[') ? fmt::format("[{}", class_name)
                                                                          : fmt::format("[L{};", class_name)));
}

}  // namespace cojvm::vm::verifier
