#include "vm/jdk/method_handles.hpp"

#include <map>
#include <mutex>

#include "vm/jdk/builtins.hpp"
#include "vm/jdk/class_traits.hpp"
#include "vm/jdk/downcalls.hpp"
#include "vm/jdk/reflection.hpp"
#include "vm/jdk/strings.hpp"
#include "vm/model/member_lookup.hpp"
#include "vm/runtime/classes/access.hpp"
#include "vm/runtime/stack_walk.hpp"
#include "vm/runtime/synchronization.hpp"
#include "vm/runtime/verifier/verifier.hpp"

namespace cojvm::vm::jdk {
namespace {

const KnownClass kMemberName("java/lang/invoke/MemberName");
const KnownField<Object*> kMemberOwner(kMemberName, "clazz", "Ljava/lang/Class;");
const KnownField<Object*> kMemberText(kMemberName, "name", "Ljava/lang/String;");
const KnownField<Object*> kMemberType(kMemberName, "type", "Ljava/lang/Object;");
const KnownField<std::int32_t> kMemberFlags(kMemberName, "flags", "I");
/// A method; or a field, in the same form.
const KnownField<PackedLocation> kMemberTarget(kMemberName, "vm.target", "J");
const KnownClass kMethodType("java/lang/invoke/MethodType");
const KnownField<Object*> kResultType(kMethodType, "rtype", "Ljava/lang/Class;");
const KnownField<Object*> kParameterTypes(kMethodType, "ptypes", "[Ljava/lang/Class;");
const KnownClass kMethodHandle("java/lang/invoke/MethodHandle");
const KnownClass kVarHandle("java/lang/invoke/VarHandle");
const KnownField<Object*> kForm(kMethodHandle, "form", "Ljava/lang/invoke/LambdaForm;");
const KnownClass kLambdaForm("java/lang/invoke/LambdaForm");
const KnownField<Object*> kFormEntry(kLambdaForm, "vmentry", "Ljava/lang/invoke/MemberName;");
const KnownClass kCallSite("java/lang/invoke/CallSite");
const KnownField<Object*> kCallSiteTarget(kCallSite, "target", "Ljava/lang/invoke/MethodHandle;");

// MemberName.flags, above the modifiers.
constexpr std::int32_t kIsMethod = 1 << 16, kIsConstructor = 1 << 17, kIsField = 1 << 18, kCallerSensitive = 1 << 20,
                       kTrustedFinal = 1 << 21, kIsHidden = 1 << 22;
constexpr int kKindShift = 24;

constexpr std::array<std::pair<std::string_view, HandleIntrinsic>, 6> kPrimitiveNames{{
    {"invokeBasic", HandleIntrinsic::invoke_basic},
    {"linkToStatic", HandleIntrinsic::link_to_static},
    {"linkToSpecial", HandleIntrinsic::link_to_special},
    {"linkToVirtual", HandleIntrinsic::link_to_virtual},
    {"linkToInterface", HandleIntrinsic::link_to_interface},
    {"linkToNative", HandleIntrinsic::link_to_native},
}};

std::mutex primitives_mutex;
std::map<std::pair<const Method*, std::string>, Method> primitives;

Value run_primitive(JavaThread& thread, Method& primitive, const Value* arguments) noexcept {
  Method* target = guarded([&] {
    const HandleIntrinsic kind = primitive.handle_intrinsic;
    if (kind == HandleIntrinsic::invoke_basic) return &method_handle_target(arguments[0].object());
    Method& member = member_name_target(arguments[primitive.argument_slots - 1].object());
    if (kind == HandleIntrinsic::link_to_static) return &member;
    Object* receiver = non_null(thread, arguments[0].object());
    return kind == HandleIntrinsic::link_to_special ? &member : &select_method(thread, class_of(receiver), member);
  });
  return target == nullptr ? Value{} : target->entry.load(std::memory_order_acquire)(thread, *target, arguments);
}

void set_member(Object* member_name, const Class& owner, const Member& member, std::int32_t traits,
                ReferenceKind kind) {
  kMemberOwner(member_name) = owner.mirror;
  kMemberFlags(member_name) = member.flags | traits | raw(kind) << kKindShift;
  kMemberTarget(member_name) = {member.owner->id, member.index, 0};
}

void set_field(Object* member_name, const Field& field, bool stores) {
  const int kind = raw(ReferenceKind::get_field) + (field.is_static() ? 1 : 0) + (stores ? 2 : 0);
  set_member(member_name, *field.owner, field, kIsField | (is_trusted_final(field) ? kTrustedFinal : 0),
             static_cast<ReferenceKind>(kind));
}

/// `named` is the class through which the method was found.
void set_method(Object* member_name, const Class& named, Method& method, bool dispatches) {
  const Class* owner = method.owner;
  ReferenceKind kind = method.is_static() ? ReferenceKind::invoke_static : ReferenceKind::invoke_special;
  if (dispatches && method.is_overridable()) {
    kind =
        owner->is_interface() && named.is_interface() ? ReferenceKind::invoke_interface : ReferenceKind::invoke_virtual;
    if (owner->is_interface() && !named.is_interface()) owner = &named;
  }
  const std::int32_t traits =
      (method.name == "<init>" ? kIsConstructor : kIsMethod) | (is_caller_sensitive(method) ? kCallerSensitive : 0);
  set_member(member_name, *owner, method, traits, kind);
}

Field& member_name_field(Object* member_name) {
  const PackedLocation target = kMemberTarget(member_name);
  return class_with_id(target.owner).fields[target.method_index];
}

void init_from_reflection(JavaThread& thread, Object* member_name, Object* reflected) {
  if (kReflectedField.is_instance(reflected)) {
    set_field(member_name, reflected_field(reflected), false);
    return;
  }
  Method& method = reflected_method(non_null(thread, reflected));
  if (signature_polymorphic_method(*method.owner, method.name) == nullptr)
    set_method(member_name, *method.owner, method, true);
}

void expand(JavaThread& thread, Object* member_name) {
  if (kMemberTarget(member_name).owner == ClassId{}) return;
  const bool is_field = (kMemberFlags(member_name) & kIsField) != 0;
  const Member& member =
      is_field ? static_cast<Member&>(member_name_field(member_name)) : kMemberTarget(member_name).method();
  if (kMemberText(member_name) == nullptr) kMemberText(member_name) = intern(thread, member.name);
  if (kMemberType(member_name) == nullptr) kMemberType(member_name) = new_string(thread, member.descriptor);
}

Method& look_up_method(JavaThread& thread, Class& named, const std::string& name, const std::string& descriptor,
                       ReferenceKind kind) {
  Method* method = signature_polymorphic_method(named, name);
  method = method != nullptr ? handle_primitive(*method, descriptor) : find_method(named, name, descriptor);
  if (method == nullptr || name == "<clinit>") {
    throw_new(thread, Exception::no_such_method_error, "'{}'", readable_method(named.java_name(), name, descriptor));
  }
  const bool wrong_holder = (kind == ReferenceKind::invoke_virtual && named.is_interface()) ||
                            (kind == ReferenceKind::invoke_interface && !named.is_interface());
  if (wrong_holder || method->is_static() != (kind == ReferenceKind::invoke_static)) {
    throw_new(thread, Exception::incompatible_class_change_error, "{} method '{}'",
              method->is_static() ? "Expecting non-static" : "Expected static",
              method->readable_signature(named.java_name()));
  }
  return *method;
}

void resolve_member(JavaThread& thread, Object* member_name, Class* caller) {
  if (kMemberOwner(member_name) == nullptr || kMemberText(member_name) == nullptr ||
      kMemberType(member_name) == nullptr) {
    throw_new(thread, Exception::illegal_argument, "nothing to resolve");
  }
  Class& named = class_of_mirror(kMemberOwner(member_name));
  verify(thread, named);
  const std::string name = to_utf8(kMemberText(member_name));
  const std::string descriptor = descriptor_of(kMemberType(member_name));
  const auto kind = static_cast<ReferenceKind>(kMemberFlags(member_name) >> kKindShift & 0xF);
  if ((kMemberFlags(member_name) & kIsField) != 0) {
    const Field* field = find_field(named, name, descriptor);
    if (field == nullptr) throw_new(thread, Exception::no_such_field_error, name);
    return set_field(member_name, *field, kind == ReferenceKind::put_field || kind == ReferenceKind::put_static);
  }
  Method& method = look_up_method(thread, named, name, descriptor, kind);
  if (caller != nullptr) check_member_access(thread, *caller, named, method);
  set_method(member_name, named, method,
             kind == ReferenceKind::invoke_virtual || kind == ReferenceKind::invoke_interface);
}

Object* resolve(JavaThread& thread, Object* member_name, Class* caller, std::int32_t /*modes*/,
                bool is_speculative) try {
  if (kMemberTarget(non_null(thread, member_name)).owner == ClassId{}) resolve_member(thread, member_name, caller);
  return member_name;
} catch (const Thrown&) {
  if (!is_speculative || !is_pending(thread, Exception::linkage_error)) throw;
  take_exception(thread);
  return nullptr;
}

void set_call_site_target(JavaThread& thread, Object* site, Object* target) {
  store_volatile(thread, kCallSiteTarget(site), target);
}

std::int64_t field_offset(Object* member_name) { return member_name_field(member_name).offset; }

Value refuse_reflective_call(JavaThread& thread, Method& method, const Value* /*arguments*/) noexcept {
  raise(thread, Exception::unsupported_operation,
        fmt::format("MethodHandle.{} cannot be invoked reflectively", method.name));
  return {};
}

const Builtins kNativesBuiltins(
    "java/lang/invoke/MethodHandleNatives",
    {
        {"registerNatives()V", nothing},
        {"init(Ljava/lang/invoke/MemberName;Ljava/lang/Object;)V", local<init_from_reflection>},
        {"expand(Ljava/lang/invoke/MemberName;)V", local<expand>},
        {"resolve(Ljava/lang/invoke/MemberName;Ljava/lang/Class;IZ)Ljava/lang/invoke/MemberName;", local<resolve>},
        {"objectFieldOffset(Ljava/lang/invoke/MemberName;)J", local<field_offset>},
        {"staticFieldOffset(Ljava/lang/invoke/MemberName;)J", local<field_offset>},
        {"staticFieldBase(Ljava/lang/invoke/MemberName;)Ljava/lang/Object;",
         local<[](Object* member_name) { return member_name_field(member_name).owner; }>},
        {"setCallSiteTargetNormal(Ljava/lang/invoke/CallSite;Ljava/lang/invoke/MethodHandle;)V",
         local<set_call_site_target>},
        {"setCallSiteTargetVolatile(Ljava/lang/invoke/CallSite;Ljava/lang/invoke/MethodHandle;)V",
         local<set_call_site_target>},

        // This and vminfoIsConsistent are assertions about the stock VM's internals.
        {"verifyConstants()Z", local<[] { return true; }>},
    });
const Builtins kContextBuiltins(kHandleNatives.name(), kOnly17,
                                {{"clearCallSiteContext(Ljava/lang/invoke/MethodHandleNatives$CallSiteContext;)V",
                                  nothing}});
const Builtins kMemberNameBuiltins("java/lang/invoke/MemberName",
                                   {{"vminfoIsConsistent()Z", local<[] { return true; }>}});
const Builtins kHandleBuiltins("java/lang/invoke/MethodHandle",
                               {{"invoke([Ljava/lang/Object;)Ljava/lang/Object;", refuse_reflective_call},
                                {"invokeExact([Ljava/lang/Object;)Ljava/lang/Object;", refuse_reflective_call}});

}  // namespace

Method* signature_polymorphic_method(Class& klass, std::string_view name) {
  if (!kMethodHandle.is(klass) && !kVarHandle.is(klass)) return nullptr;
  const auto found = std::ranges::find_if(klass.methods, [&](const Method& method) {
    return method.name == name && method.has(flag::kNative) && method.has(flag::kVarargs);
  });
  return found == klass.methods.end() ? nullptr : &*found;
}

Method* handle_primitive(Method& declared, std::string_view descriptor) {
  const auto kind =
      std::ranges::find_if(kPrimitiveNames, [&](const auto& entry) { return entry.first == declared.name; });
  if (kind == kPrimitiveNames.end()) return nullptr;
  const std::lock_guard lock(primitives_mutex);
  const auto [entry, is_new] = primitives.try_emplace({&declared, std::string(descriptor)});
  Method& primitive = entry->second;
  if (is_new) {
    describe_method(
        primitive, {declared.owner, declared.name, entry->first.second, declared.flags, declared.index, declared.info});
    primitive.handle_intrinsic = kind->second;
    primitive.entry = kind->second == HandleIntrinsic::link_to_native ? call_down : run_primitive;
  }
  return &primitive;
}

std::string descriptor_of(Object* type) {
  if (kString.is_instance(type)) return to_utf8(type);
  if (kClass.is_instance(type)) return class_of_mirror(type).descriptor();
  std::string descriptor = "(";
  for (Object* parameter : references_in(kParameterTypes(type))) descriptor += class_of_mirror(parameter).descriptor();
  return descriptor + ")" + class_of_mirror(kResultType(type)).descriptor();
}

std::int32_t member_flags(const Method& method) {
  return method.flags | (is_caller_sensitive(method) ? kCallerSensitive : 0) | (method.is_hidden_frame ? kIsHidden : 0);
}

void init_member_name(Object* member_name, Method& method) { set_method(member_name, *method.owner, method, false); }

Method& member_name_target(Object* member_name) {
  Method& method = kMemberTarget(member_name).method();
  if (!method.has(flag::kNative) || !method.has(flag::kVarargs) || method.owner != &*kMethodHandle) return method;
  Method* primitive = handle_primitive(method, descriptor_of(kMemberType(member_name)));
  return primitive != nullptr ? *primitive : method;
}

Method& method_handle_target(Object* handle) { return member_name_target(kFormEntry(kForm(handle))); }

}  // namespace cojvm::vm::jdk
