#include "vm/runtime/classes/linker.hpp"

#include <map>
#include <mutex>

#include "vm/model/member_lookup.hpp"
#include "vm/runtime/classes/access.hpp"
#include "vm/runtime/classes/link_failures.hpp"
#include "vm/runtime/classes/link_records.hpp"
#include "vm/runtime/classes/loading.hpp"
#include "vm/runtime/classes/registry.hpp"
#include "vm/runtime/exceptions.hpp"
#include "vm/runtime/interned_strings.hpp"
#include "vm/runtime/library.hpp"

namespace cojvm::vm {
namespace {

constexpr auto kIncompatible = Exception::incompatible_class_change_error;

std::mutex dynamic_sites_mutex;
std::map<std::pair<const Method*, std::uint32_t>, CallSite> dynamic_sites;

Field& resolve_field(JavaThread& thread, Class& from, std::uint16_t index) {
  if (auto* known = resolved_as<Field>(from, index)) return *known;
  const MemberRef reference = from.pool().member(index);
  Class& named = link_class(thread, from, reference.owner);
  Field* field = find_field(named, reference.name, reference.descriptor);
  if (field == nullptr) throw_new(thread, Exception::no_such_field_error, reference.name);
  check_member_access(thread, from, named, *field);
  constrain_loaders(thread, from.loader, *field);
  from.resolved[index] = field;
  return *field;
}

bool has_right_kind(const Field& field, Op op) {
  return field.is_static() == (op == Op::getstatic || op == Op::putstatic);
}

bool may_store(const Method& from, const Field& field, Op op) {
  if (!field.has(flag::kFinal) || op == Op::getstatic || op == Op::getfield) return true;
  return field.owner == from.owner &&
         (from.owner->file->major_version < 53 || from.name == (field.is_static() ? "<clinit>" : "<init>"));
}

ResolvedMethod resolve_method(JavaThread& thread, Class& from, std::uint16_t index) {
  const MemberRef reference = from.pool().member(index);
  Class& named = link_class(thread, from, reference.owner);
  if (named.is_interface() != (from.pool().tag(index) == Tag::interface_method)) {
    throw_new(thread, kIncompatible, "Found {} {}, but {} was expected", named.is_interface() ? "interface" : "class",
              named.java_name(), named.is_interface() ? "class" : "interface");
  }
  if (const std::optional<CallSite> site = the_vm.library->link_polymorphic_call(thread, from, index, named)) {
    return {.site = *site, .is_adapter = site->method->handle_intrinsic == HandleIntrinsic::none};
  }
  Method* method = find_method(named, reference.name, reference.descriptor);
  if (method == nullptr) {
    throw_new(thread, Exception::no_such_method_error, "'{}'",
              readable_method(named.java_name(), reference.name, reference.descriptor));
  }
  check_member_access(thread, from, named, *method);
  constrain_loaders(thread, from.loader, *method);
  return {{&the_vm.library->actual_callee(from, *method)}};
}

/// Empty if the instruction does not suit the method.
std::optional<CallSite> site_for(const Class& from, const Instruction& invoke, const ResolvedMethod& resolved) {
  if (resolved.is_adapter) return invoke.op == Op::invokevirtual ? std::optional(resolved.site) : std::nullopt;
  Method* method = resolved.site.method;
  if (method->is_static() != (invoke.op == Op::invokestatic)) return std::nullopt;
  if (invoke.op != Op::invokespecial) return CallSite{method, method->is_overridable()};
  // A call to a superclass's method starts looking at the direct superclass.
  const Class* named = peek_class(from, from.pool().member(invoke.index).owner);
  if (method->is_overridable() && !named->is_interface() && named != &from && from.is_subtype_of(*named)) {
    Method* nearest = find_method(*from.super, method->name, method->descriptor);
    if (nearest != nullptr && !nearest->is_static()) method = nearest;
  }
  return CallSite{method};
}

}  // namespace

Class* peek_class(const Class& from, std::uint16_t index) { return resolved_as<Class>(from, index); }

Class& link_class(JavaThread& thread, Class& from, std::uint16_t index) {
  if (Class* known = peek_class(from, index)) return *known;
  repeat_link_failure(thread, from, index);
  try {
    const std::string_view name = from.pool().class_name(index);
    Class& target = name == from.file->name ? from : load_class(thread, from.loader, name);
    check_class_access(thread, from, target);
    repeat_link_failure(thread, from, index);  // Another thread may have failed meanwhile.
    from.resolved[index] = &target;
    return target;
  } catch (const Thrown&) {
    if (!is_pending(thread, Exception::linkage_error)) throw;
  }
  Object* error = take_exception(thread);
  if (Class* known = peek_class(from, index)) return *known;  // Another thread has succeeded meanwhile.
  throw_link_failure(thread, from, index, error);
}

Field* peek_field(const Method& from, const Instruction& access) {
  auto* field = resolved_as<Field>(*from.owner, access.index);
  return field != nullptr && has_right_kind(*field, access.op) && may_store(from, *field, access.op) ? field : nullptr;
}

Field& link_field(JavaThread& thread, Method& from, const Instruction& access) {
  Field& field = resolve_field(thread, *from.owner, access.index);
  if (!has_right_kind(field, access.op)) {
    throw_new(thread, kIncompatible, "Expected {} field {}.{}", field.is_static() ? "non-static" : "static",
              field.owner->java_name(), field.name);
  }
  if (!may_store(from, field, access.op)) {
    throw_new(thread, Exception::illegal_access_error, "Update to final field {}.{} attempted from {}",
              field.owner->java_name(), field.name, from.qualified_name());
  }
  return field;
}

std::optional<CallSite> peek_call(const Method& from, const Instruction& invoke) {
  if (invoke.op == Op::invokedynamic) {
    const std::lock_guard lock(dynamic_sites_mutex);
    const auto found = dynamic_sites.find({&from, invoke.bci});
    return found == dynamic_sites.end() ? std::nullopt : std::optional(found->second);
  }
  const auto* resolved = resolved_as<ResolvedMethod>(*from.owner, invoke.index);
  return resolved == nullptr ? std::nullopt : site_for(*from.owner, invoke, *resolved);
}

void keep_dynamic_site(const Method& from, std::uint32_t bci, const CallSite& site) {
  const std::lock_guard lock(dynamic_sites_mutex);
  dynamic_sites[{&from, bci}] = site;
}

void forget_dynamic_sites(const Method& from) {
  const std::lock_guard lock(dynamic_sites_mutex);
  dynamic_sites.erase(dynamic_sites.lower_bound({&from, 0}), dynamic_sites.upper_bound({&from, UINT32_MAX}));
}

CallSite link_call(JavaThread& thread, Method& from, const Instruction& invoke) {
  if (const std::optional<CallSite> known = peek_call(from, invoke)) return *known;
  if (invoke.op == Op::invokedynamic) {
    const CallSite site = the_vm.library->link_dynamic_call(thread, from, invoke);
    keep_dynamic_site(from, invoke.bci, site);
    return site;
  }
  const ResolvedMethod& resolved =
      keep_resolved(*from.owner, invoke.index, resolve_method(thread, *from.owner, invoke.index));
  if (const std::optional<CallSite> site = site_for(*from.owner, invoke, resolved)) return *site;
  const Method& method = *resolved.site.method;
  throw_new(thread, kIncompatible, "{} method '{}'", method.is_static() ? "Expecting non-static" : "Expected static",
            method.readable_signature(method.owner->java_name()));
}

std::optional<Value> peek_constant(const Class& from, std::uint16_t index) {
  const Tag tag = from.pool().tag(index);
  if (tag < Tag::class_) return Value{from.pool().bits(index)};
  if (tag == Tag::class_) {
    const Class* klass = peek_class(from, index);
    return klass == nullptr ? std::nullopt : std::optional(Value::of(klass->mirror));
  }
  const auto* value = resolved_as<Value>(from, index);
  return value == nullptr ? std::nullopt : std::optional(*value);
}

Value link_constant(JavaThread& thread, Class& from, std::uint16_t index) {
  if (const std::optional<Value> known = peek_constant(from, index)) return *known;
  const Tag tag = from.pool().tag(index);
  if (tag == Tag::class_) return Value::of(link_class(thread, from, index).mirror);
  return keep_resolved(from, index,
                       tag == Tag::string ? Value::of(intern_constant(thread, from, from.pool().text(index)))
                                          : the_vm.library->link_dynamic_constant(thread, from, index));
}

void free_links(Class& from) {
  if (!from.file) return;
  for (std::size_t index = 1; index < from.pool().size(); ++index) {
    if (from.resolved[index] == nullptr) continue;
    const Tag tag = from.pool().tag(index);
    if (tag == Tag::method || tag == Tag::interface_method) {
      delete resolved_as<ResolvedMethod>(from, index);
    } else if (tag != Tag::class_ && tag != Tag::field) {
      delete resolved_as<Value>(from, index);
    }
  }
  const std::lock_guard lock(dynamic_sites_mutex);
  const Method* methods = from.methods.data();
  dynamic_sites.erase(dynamic_sites.lower_bound({methods, 0}),
                      dynamic_sites.lower_bound({methods + from.methods.size(), 0}));
}

}  // namespace cojvm::vm
