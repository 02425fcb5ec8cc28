#include "vm/model/member_lookup.hpp"

#include <algorithm>
#include <utility>

namespace cojvm::vm {
namespace {

bool is_inheritable(const Method* method) { return method != nullptr && !method->has(flag::kStatic | flag::kPrivate); }

/// The superinterface methods of this name that no subinterface overrides.
std::vector<Method*> maximally_specific(const Class& klass, std::string_view name, std::string_view descriptor) {
  std::vector<Method*> found;
  for (const InterfaceTable& table : klass.interface_tables) {
    Method* method = table.interface->declared_method(name, descriptor);
    if (!is_inheritable(method)) continue;
    if (std::ranges::any_of(found, [&](Method* other) { return other->owner->is_subtype_of(*method->owner); }))
      continue;
    std::erase_if(found, [&](Method* other) { return method->owner->is_subtype_of(*other->owner); });
    found.push_back(method);
  }
  return found;
}

[[gnu::noinline]] Method* search_implementation(Class& receiver, const Method& resolved) {
  if (Method* method = class_implementation(receiver, resolved)) return method->has(flag::kPublic) ? method : nullptr;
  const std::vector<Method*> defaults = default_methods(receiver, resolved);
  return defaults.size() == 1 ? defaults[0] : nullptr;
}

Method* select_from_interface(Class& receiver, const Method& resolved) {
  for (const InterfaceTable& table : receiver.interface_tables) {
    if (table.interface != resolved.owner) continue;
    std::atomic<Method*>& selected = table.methods[resolved.index];
    if (Method* known = selected.load(std::memory_order_acquire)) return known;
    return selected = search_implementation(receiver, resolved);
  }
  return nullptr;
}

}  // namespace

std::vector<Method*> default_methods(const Class& klass, const Method& resolved) {
  std::vector<Method*> found = maximally_specific(klass, resolved.name, resolved.descriptor);
  std::erase_if(found, [](const Method* method) { return method->has(flag::kAbstract); });
  return found;
}

Method* class_implementation(Class& receiver, const Method& resolved) {
  for (Class* klass = &receiver; klass != nullptr; klass = klass->super) {
    Method* method = klass->declared_method(resolved.name, resolved.descriptor);
    if (is_inheritable(method)) return method;
  }
  return nullptr;
}

Field* find_field(Class& klass, std::string_view name, std::string_view descriptor) {
  if (Field* field = klass.declared_field(name, descriptor)) return field;
  for (Class* interface : klass.interfaces) {
    if (Field* field = find_field(*interface, name, descriptor)) return field;
  }
  return klass.super == nullptr ? nullptr : find_field(*klass.super, name, descriptor);
}

Method* find_method(Class& klass, std::string_view name, std::string_view descriptor) {
  if (name.starts_with('<')) return klass.declared_method(name, descriptor);
  for (Class* owner = &klass; owner != nullptr; owner = owner->super) {
    Method* method = owner->declared_method(name, descriptor);
    // An interface sees only the public instance methods of Object.
    if (method != nullptr &&
        (!klass.is_interface() || owner == &klass || (method->has(flag::kPublic) && !method->is_static()))) {
      return method;
    }
  }
  const std::vector<Method*> inherited = maximally_specific(klass, name, descriptor);
  const auto with_body =
      std::ranges::find_if(inherited, [](const Method* method) { return !method->has(flag::kAbstract); });
  return with_body != inherited.end() ? *with_body : inherited.empty() ? nullptr : inherited[0];
}

Method* find_selected_method(Class& receiver, Method& resolved) {
  Method* selected = &resolved;
  if (resolved.vtable_index >= 0) {
    if (std::cmp_greater_equal(resolved.vtable_index, receiver.virtual_methods.size())) return nullptr;
    selected = receiver.vtable[resolved.vtable_index];
  } else if (resolved.is_overridable()) {
    selected = select_from_interface(receiver, resolved);
  }
  return selected == nullptr || selected->has(flag::kAbstract) ? nullptr : selected;
}

void describe_method(Method& method, const Member& member) {
  static_cast<Member&>(method) = member;
  method.argument_slots = parameter_slots(member.descriptor) + (member.is_static() ? 0 : 1);
  // A class name may hold a parenthesis, so only a primitive result can be told from the end.
  const std::string_view end = member.descriptor.substr(member.descriptor.size() - 2);
  method.result_type = end[0] == ')' && end[1] != ';' ? BasicType{end[1]} : BasicType::reference;
  method.result_slots = slots_of(method.result_type);
}

}  // namespace cojvm::vm
