#include "vm/runtime/classes/access.hpp"

#include <algorithm>

#include "vm/runtime/classes/linker.hpp"
#include "vm/runtime/exceptions.hpp"
#include "vm/runtime/library.hpp"

namespace cojvm::vm {
namespace {

constexpr auto kIllegalAccess = Exception::illegal_access_error;

/// A class whose claim cannot be confirmed is its own host.
Class& find_nest_host(JavaThread& thread, Class& klass) {
  const auto claim =
      klass.file && klass.file->major_version >= 55 ? klass.file->attributes.find("NestHost") : std::nullopt;
  if (!claim) return klass;
  try {
    Class& host = link_class(thread, klass, read_u2(claim->data()));
    const auto names_this = [&](std::uint16_t index) { return host.pool().class_name(index) == klass.name; };
    const bool confirmed = host.file && in_same_package(host, klass) &&
                           std::ranges::any_of(ClassFile::index_list(host.file->attributes, "NestMembers"), names_this);
    return confirmed ? host : klass;
  } catch (const Thrown&) {
    if (is_pending(thread, Exception::virtual_machine_error)) throw;
    take_exception(thread);
    return klass;
  }
}

bool may_access(JavaThread& thread, Class& from, const Class& named, const Member& member) {
  Class& owner = *member.owner;
  if (member.has(flag::kPublic) || &from == &owner || from.skips_access_checks) return true;
  if (member.has(flag::kPrivate)) return &nest_host_of(thread, from) == &nest_host_of(thread, owner);
  if (in_same_package(from, owner) || (named.is_array() && member.name == "clone")) return true;
  return member.has(flag::kProtected) && from.is_subtype_of(owner) &&
         (member.is_static() || named.is_subtype_of(from) || from.is_subtype_of(named));
}

}  // namespace

Class& nest_host_of(JavaThread& thread, Class& klass) {
  if (Class* known = klass.nest_host) return *known;
  return *(klass.nest_host = &find_nest_host(thread, klass));
}

void check_class_access(JavaThread& thread, Class& from, const Class& target) {
  const Class& element = target.element();
  if (from.is_jdk || element.is_primitive() || in_same_package(from, element)) return;
  if ((element.flags & flag::kPublic) == 0) {
    throw_new(thread, kIllegalAccess, "failed to access class {} from class {} ({})", element.java_name(),
              from.java_name(), the_vm.library->describe_locations(element, from));
  }
  the_vm.library->check_module_access(thread, from, element, {});
}

void check_member_access(JavaThread& thread, Class& from, const Class& named, const Member& member) {
  if (may_access(thread, from, named, member)) return;
  const std::string owner = member.owner->java_name();
  const std::string what = member.descriptor[0] == '('
                               ? fmt::format("method '{}'", readable_method(owner, member.name, member.descriptor))
                               : fmt::format("field {}.{}", owner, member.name);
  const std::string_view visibility = member.has(flag::kPrivate)     ? "private "
                                      : member.has(flag::kProtected) ? "protected "
                                                                     : "";
  throw_new(thread, kIllegalAccess, "class {} tried to access {}{} ({})", from.java_name(), visibility, what,
            the_vm.library->describe_locations(from, *member.owner));
}

}  // namespace cojvm::vm
