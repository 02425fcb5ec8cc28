#include "vm/jdk/dynamic_linkage.hpp"

#include "vm/jdk/boxes.hpp"
#include "vm/jdk/method_handles.hpp"
#include "vm/jdk/mirrors.hpp"
#include "vm/jdk/strings.hpp"
#include "vm/runtime/classes/access.hpp"
#include "vm/runtime/classes/attachments.hpp"
#include "vm/runtime/classes/link_failures.hpp"
#include "vm/runtime/classes/loading.hpp"
#include "vm/runtime/cluster/calls.hpp"
#include "vm/runtime/directory/directory.hpp"

namespace cojvm::vm::jdk {
namespace {

const KnownMethod kFindMethodType(kHandleNatives, "findMethodHandleType",
                                  "(Ljava/lang/Class;[Ljava/lang/Class;)Ljava/lang/invoke/MethodType;");
const KnownMethod kLinkHandleConstant(
    kHandleNatives, "linkMethodHandleConstant",
    "(Ljava/lang/Class;ILjava/lang/Class;Ljava/lang/String;Ljava/lang/Object;)Ljava/lang/invoke/MethodHandle;");

/// Java 17 also takes the constant pool index, after the first argument.
struct Bootstrapper {
  KnownMethod with_index, without_index;
};
const Bootstrapper kLinkDynamicConstant{
    {kHandleNatives, "linkDynamicConstant",
     "(Ljava/lang/Object;ILjava/lang/Object;Ljava/lang/Object;Ljava/lang/Object;Ljava/lang/Object;)Ljava/lang/Object;",
     kOnly17},
    {kHandleNatives, "linkDynamicConstant",
     "(Ljava/lang/Object;Ljava/lang/Object;Ljava/lang/Object;Ljava/lang/Object;Ljava/lang/Object;)Ljava/lang/Object;",
     kSince21}};
const Bootstrapper kLinkCallSite{{kHandleNatives, "linkCallSite",
                                  "(Ljava/lang/Object;ILjava/lang/Object;Ljava/lang/Object;Ljava/lang/Object;Ljava/"
                                  "lang/Object;[Ljava/lang/Object;)Ljava/lang/invoke/MemberName;",
                                  kOnly17},
                                 {kHandleNatives, "linkCallSite",
                                  "(Ljava/lang/Object;Ljava/lang/Object;Ljava/lang/Object;Ljava/lang/Object;Ljava/lang/"
                                  "Object;[Ljava/lang/Object;)Ljava/lang/invoke/MemberName;",
                                  kSince21}};
const KnownMethod kLinkMethod(kHandleNatives, "linkMethod",
                              "(Ljava/lang/Class;ILjava/lang/Class;Ljava/lang/String;Ljava/lang/Object;[Ljava/lang/"
                              "Object;)Ljava/lang/invoke/MemberName;");

Object* outcome_so_far(JavaThread& /*thread*/, LinkKey key) { return directory().link_outcomes.find(key); }

/// The first outcome proposed stands.
Object* propose(JavaThread& thread, LinkKey key, Object* proposal) {
  if (Object* earlier = outcome_so_far(thread, key)) return earlier;
  attach_to_class(thread, received_class(key.owner), proposal);
  return directory().link_outcomes.propose(key, proposal);
}

template <typename Link>
std::span<ReferenceSlot> link_once(JavaThread& thread, LinkKey key, Link link) {
  Object* outcome = ask_first_node<&outcome_so_far>(thread, key);
  if (outcome == nullptr) {
    try {
      const auto results = link();
      outcome = kObject.array_from(thread, results, std::identity{});
    } catch (const Thrown&) {
      if (!is_pending(thread, Exception::linkage_error)) throw;
      outcome = take_exception(thread);
    }
    Object* const own = outcome;
    outcome = on_first_node<&propose>(thread, key, own);
    if (outcome == own && !class_of(own).is_array()) throw_object(thread, own);
  }
  if (!class_of(outcome).is_array()) throw_again(thread, outcome);
  return references_in(outcome);
}

Object* method_type(JavaThread& thread, Class& from, std::string_view descriptor) {
  const Signature signature(descriptor);
  Object* parameters = load_type_array(thread, from.loader, signature.parameters);
  return kFindMethodType(thread, load_type(thread, from.loader, signature.result).mirror, parameters).object();
}

/// A MethodType or a Class.
Object* member_type(JavaThread& thread, Class& from, std::string_view descriptor) {
  return descriptor[0] == '(' ? method_type(thread, from, descriptor)
                              : load_type(thread, from.loader, descriptor).mirror;
}

Object* method_handle(JavaThread& thread, Class& from, std::uint16_t index) {
  const HandleRef handle = from.pool().handle(index);
  const MemberRef member = from.pool().member(handle.member);
  Object* owner = link_class(thread, from, member.owner).mirror;
  Object* type = member_type(thread, from, member.descriptor);
  return kLinkHandleConstant(thread, from.mirror, handle.kind, owner, intern(thread, member.name), type).object();
}

/// Calls linkCallSite or linkDynamicConstant, which start with the same parameters.
template <typename... Rest>
Object* bootstrap(JavaThread& thread, const Bootstrapper& linker, Class& from, std::uint16_t index, Rest... rest) {
  // A constant that needs itself recurses until the stack overflows, and no Java frame comes between to notice.
  if (reinterpret_cast<std::uintptr_t>(__builtin_frame_address(0)) < thread.stack_limit) {
    raise_stack_overflow(thread);
    throw Thrown{};
  }
  const MemberRef site = from.pool().member(index);
  const BootstrapMethod& method = from.file->bootstrap_methods[site.owner];
  Object* handle = link_constant(thread, from, method.handle).object();
  Object* type = member_type(thread, from, site.descriptor);
  Object* arguments = kObject.array_from(thread, method.arguments, [&](std::uint16_t argument) {
    return box(thread, {from.pool().loaded_type(argument), link_constant(thread, from, argument)});
  });
  Object* name = new_string(thread, site.name);
  if (runs(kOnly17))
    return linker.with_index(thread, from.mirror, index, handle, name, type, arguments, rest...).object();
  return linker.without_index(thread, from.mirror, handle, name, type, arguments, rest...).object();
}

/// `link` takes the array in which the JDK leaves the appendix, and returns the adapter's MemberName.
template <typename Link>
CallSite link_adapter(JavaThread& thread, LinkKey key, Link link) {
  const std::span<ReferenceSlot> results = link_once(thread, key, [&] {
    Object* appendix = kObject.new_array(thread, 1);
    Object* adapter = link(appendix);
    return std::array<Object*, 2>{adapter, references_in(appendix)[0]};
  });
  return {&member_name_target(results[0]), false, results[1]};
}

}  // namespace

CallSite link_dynamic_call(JavaThread& thread, Method& from, const Instruction& invoke) {
  return link_adapter(
      thread, {from.owner->id, from.index, static_cast<std::uint16_t>(invoke.bci)},
      [&](Object* appendix) { return bootstrap(thread, kLinkCallSite, *from.owner, invoke.index, appendix); });
}

std::optional<CallSite> link_polymorphic_call(JavaThread& thread, Class& from, std::uint16_t index, Class& named) {
  const MemberRef member = from.pool().member(index);
  Method* declared = signature_polymorphic_method(named, member.name);
  if (declared == nullptr) return std::nullopt;
  check_member_access(thread, from, named, *declared);
  if (Method* primitive = handle_primitive(*declared, member.descriptor)) return CallSite{primitive};
  return link_adapter(thread, {from.id, LinkKey::kNoMethod, index}, [&](Object* appendix) {
    Object* type = method_type(thread, from, member.descriptor);
    return kLinkMethod(thread, from.mirror, raw(ReferenceKind::invoke_virtual), named.mirror,
                       intern(thread, member.name), type, appendix)
        .object();
  });
}

Value link_dynamic_constant(JavaThread& thread, Class& from, std::uint16_t index) {
  const ConstantPool& pool = from.pool();
  Object* constant = link_once(thread, {from.id, LinkKey::kNoMethod, index}, [&] {
    if (pool.tag(index) == Tag::method_type) return std::array{method_type(thread, from, pool.text(index))};
    if (pool.tag(index) == Tag::method_handle) return std::array{method_handle(thread, from, index)};
    return std::array{bootstrap(thread, kLinkDynamicConstant, from, index)};
  })[0];
  return pool.loaded_type(index) == BasicType::reference ? Value::of(constant) : unbox(constant).value().value;
}

}  // namespace cojvm::vm::jdk
