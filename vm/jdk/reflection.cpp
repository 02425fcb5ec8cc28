#include "vm/jdk/reflection.hpp"

#include "vm/jdk/boxes.hpp"
#include "vm/jdk/builtins.hpp"
#include "vm/jdk/class_traits.hpp"
#include "vm/jdk/strings.hpp"
#include "vm/runtime/classes/loading.hpp"
#include "vm/runtime/verifier/verifier.hpp"

namespace cojvm::vm::jdk {
namespace {

constexpr auto kIllegalArgument = Exception::illegal_argument;

/// The fields that Method and Constructor each declare.
struct ExecutableClass {
  ExecutableClass(std::string_view name, std::string_view constructor_descriptor) noexcept
      : klass(name), constructor(klass, "<init>", constructor_descriptor) {}
  KnownClass klass;
  KnownMethod constructor;
  KnownField<Object*> owner{klass, "clazz", "Ljava/lang/Class;"};
  KnownField<std::int32_t> slot{klass, "slot", "I"};
  KnownField<Object*> parameter_types{klass, "parameterTypes", "[Ljava/lang/Class;"};
};

const ExecutableClass kMethod("java/lang/reflect/Method",
                              "(Ljava/lang/Class;Ljava/lang/String;[Ljava/lang/Class;Ljava/lang/Class;[Ljava/lang/"
                              "Class;IILjava/lang/String;[B[B[B)V");
const ExecutableClass kConstructor("java/lang/reflect/Constructor",
                                   "(Ljava/lang/Class;[Ljava/lang/Class;[Ljava/lang/Class;IILjava/lang/String;[B[B)V");
const KnownMethod kNewField(kReflectedField, "<init>",
                            "(Ljava/lang/Class;Ljava/lang/String;Ljava/lang/Class;IZILjava/lang/String;[B)V");
const KnownField<Object*> kFieldOwner(kReflectedField, "clazz", "Ljava/lang/Class;");
const KnownField<std::int32_t> kFieldSlot(kReflectedField, "slot", "I");
const KnownClass kParameter("java/lang/reflect/Parameter");
const KnownMethod kNewParameter(kParameter, "<init>", "(Ljava/lang/String;ILjava/lang/reflect/Executable;I)V");
const KnownClass kRecordComponent("java/lang/reflect/RecordComponent");
const KnownField<Object*> kComponentOwner(kRecordComponent, "clazz", "Ljava/lang/Class;");
const KnownField<Object*> kComponentName(kRecordComponent, "name", "Ljava/lang/String;");
const KnownField<Object*> kComponentType(kRecordComponent, "type", "Ljava/lang/Class;");
const KnownField<Object*> kComponentAccessor(kRecordComponent, "accessor", "Ljava/lang/reflect/Method;");
const KnownField<Object*> kComponentSignature(kRecordComponent, "signature", "Ljava/lang/String;");
const KnownField<Object*> kComponentAnnotations(kRecordComponent, "annotations", "[B");
const KnownField<Object*> kComponentTypeAnnotations(kRecordComponent, "typeAnnotations", "[B");
const KnownClass kTargetException("java/lang/reflect/InvocationTargetException");
const KnownMethod kNewTargetException(kTargetException, "<init>", "(Ljava/lang/Throwable;)V");

const ExecutableClass& kind_of(Object* executable) {
  return executable->class_id == kMethod.klass->id ? kMethod : kConstructor;
}

Object* declared_fields(JavaThread& thread, Class& klass, bool public_only) {
  verify(thread, klass);
  std::vector<Field*> chosen;
  for (Field& field : klass.fields) {
    if (field.info != nullptr && (!public_only || field.has(flag::kPublic))) chosen.push_back(&field);
  }
  return kReflectedField.array_from(thread, chosen, [&](Field* field) { return reflect_field(thread, *field); });
}

template <bool kConstructors>
Object* declared_methods(JavaThread& thread, Class& klass, bool public_only) {
  verify(thread, klass);
  std::vector<Method*> chosen;
  for (Method& method : klass.methods) {
    const bool is_wanted = kConstructors ? method.name == "<init>" : method.name[0] != '<';
    if (is_wanted && (!public_only || method.has(flag::kPublic))) chosen.push_back(&method);
  }
  return (kConstructors ? kConstructor : kMethod).klass.array_from(thread, chosen, [&](Method* method) {
    return reflect_method(thread, *method);
  });
}

Object* reflect_component(JavaThread& thread, Class& record, const MemberInfo& info) {
  Object* component = kRecordComponent.allocate(thread);
  Method* accessor = record.declared_method(info.name, fmt::format("(){}", info.descriptor));
  kComponentOwner(component) = record.mirror;
  kComponentName(component) = intern(thread, info.name);
  kComponentType(component) = load_type(thread, record.loader, info.descriptor).mirror;
  kComponentAccessor(component) = accessor == nullptr ? nullptr : reflect_method(thread, *accessor);
  kComponentSignature(component) = generic_signature(thread, record, info.attributes);
  kComponentAnnotations(component) = attribute_bytes(thread, info.attributes, kAnnotations);
  kComponentTypeAnnotations(component) = attribute_bytes(thread, info.attributes, kTypeAnnotations);
  return component;
}

Object* declared_components(JavaThread& thread, Class& record) {
  const std::vector<MemberInfo> components = record_components(*record.file);
  return kRecordComponent.array_from(thread, components,
                                     [&](const MemberInfo& info) { return reflect_component(thread, record, info); });
}

Object* parameters(JavaThread& thread, Object* executable) try {
  const Method& method = reflected_method(executable);
  const auto data = method.info->attributes.find("MethodParameters");
  if (!data) return nullptr;
  Reader reader(*data);
  Object* array = kParameter.new_array(thread, reader.u1());
  for (std::int32_t index = 0; index < array->length; ++index) {
    const std::uint16_t name_index = reader.u2();
    Object* name = name_index == 0 ? nullptr : new_string(thread, method.owner->pool().utf8(name_index));
    Object* parameter = kNewParameter.construct(thread, name, reader.u2(), executable, index);
    references_in(array)[index] = parameter;
  }
  return array;
} catch (const MalformedClass& error) {
  throw_new(thread, kIllegalArgument, error.what());
}

Value convert_argument(JavaThread& thread, const Class& type, Object* argument) {
  if (!type.is_primitive()) {
    if (argument == nullptr || class_of(argument).is_subtype_of(type)) return Value::of(argument);
  } else if (argument == nullptr) {
    throw_new(thread, kIllegalArgument);
  } else if (const std::optional<TypedValue> primitive = unbox(argument)) {
    if (const std::optional<Value> widened = widen(*primitive, type.type)) return *widened;
  }
  throw_new(thread, kIllegalArgument, "argument type mismatch");
}

Value call_reflectively(JavaThread& thread, Object* executable, Object* receiver, Object* arguments) {
  Method& method = reflected_method(executable);
  const std::span<ReferenceSlot> types = references_in(kind_of(executable).parameter_types(executable));
  if (types.size() != (arguments == nullptr ? 0 : references_in(arguments).size()))
    throw_new(thread, kIllegalArgument, "wrong number of arguments");
  auto* slots = static_cast<Value*>(alloca((method.argument_slots + 1) * sizeof(Value)));
  std::fill_n(slots, method.argument_slots + 1, Value{});
  Value* next = slots;
  if (!method.is_static()) *next++ = Value::of(receiver);
  for (std::size_t index = 0; index < types.size(); ++index) {
    const Class& type = class_of_mirror(types[index]);
    *next = convert_argument(thread, type, references_in(arguments)[index]);
    next += slots_of(type.type);
  }
  try {
    Method& selected =
        method.is_static() ? method : select_method(thread, class_of(non_null(thread, receiver)), method);
    return invoke_unpinned(thread, selected, slots);
  } catch (const Thrown&) {
    Object* cause = take_exception(thread);
    throw_object(thread, kNewTargetException.construct(thread, cause));
  }
}

Object* invoke_method(JavaThread& thread, Object* executable, Object* receiver, Object* arguments) {
  const Method& method = reflected_method(executable);
  initialize(thread, *method.owner);
  if (!method.is_static() && !class_of(non_null(thread, receiver)).is_subtype_of(*method.owner)) {
    throw_new(thread, kIllegalArgument, "object is not an instance of declaring class");
  }
  return box(thread, {method.result_type, call_reflectively(thread, executable, receiver, arguments)});
}

Object* invoke_constructor(JavaThread& thread, Object* executable, Object* arguments) {
  Object* object = instantiate(thread, *reflected_method(executable).owner);
  call_reflectively(thread, executable, object, arguments);
  return object;
}

template <auto MemberOf>
Object* type_annotations(JavaThread& thread, Object* reflected) {
  return attribute_bytes(thread, MemberOf(reflected).info->attributes, kTypeAnnotations);
}

const Builtins kClassBuiltins(
    "java/lang/Class",
    {
        {"getDeclaredFields0(Z)[Ljava/lang/reflect/Field;", local<declared_fields>},
        {"getDeclaredMethods0(Z)[Ljava/lang/reflect/Method;", local<declared_methods<false>>},
        {"getDeclaredConstructors0(Z)[Ljava/lang/reflect/Constructor;", local<declared_methods<true>>},
        {"getRecordComponents0()[Ljava/lang/reflect/RecordComponent;", local<declared_components>},
    });
const Builtins kExecutableBuiltins("java/lang/reflect/Executable",
                                   {
                                       {"getParameters0()[Ljava/lang/reflect/Parameter;", local<parameters>},
                                       {"getTypeAnnotationBytes0()[B", local<type_annotations<reflected_method>>},
                                   });
const Builtins kFieldBuiltins("java/lang/reflect/Field",
                              {{"getTypeAnnotationBytes0()[B", local<type_annotations<reflected_field>>}});
constexpr Builtin kInvoke{"invoke0(Ljava/lang/reflect/Method;Ljava/lang/Object;[Ljava/lang/Object;)Ljava/lang/Object;",
                          lengthy<local<invoke_method>>};
constexpr Builtin kNewInstance{"newInstance0(Ljava/lang/reflect/Constructor;[Ljava/lang/Object;)Ljava/lang/Object;",
                               lengthy<local<invoke_constructor>>};
const Builtins kAccessorBuiltins[] = {
    {"jdk/internal/reflect/NativeMethodAccessorImpl", kUntil21, {kInvoke}},
    {"jdk/internal/reflect/NativeConstructorAccessorImpl", kUntil21, {kNewInstance}},
    {"jdk/internal/reflect/DirectMethodHandleAccessor$NativeAccessor", kSince21, {kInvoke}},
    {"jdk/internal/reflect/DirectConstructorHandleAccessor$NativeAccessor", kSince21, {kNewInstance}},
};

}  // namespace

Object* attribute_bytes(JavaThread& thread, const Attributes& attributes, std::string_view name) {
  const auto data = attributes.find(name);
  return data ? new_byte_array(thread, *data) : nullptr;
}

Object* generic_signature(JavaThread& thread, const Class& klass, const Attributes& attributes) {
  const auto data = attributes.find("Signature");
  return data ? new_string(thread, klass.pool().utf8(read_u2(data->data()))) : nullptr;
}

Object* reflect_method(JavaThread& thread, Method& method) {
  Class& owner = *method.owner;
  const Attributes& attributes = method.info->attributes;
  const Signature signature(method.descriptor);
  Object* parameter_types = load_type_array(thread, owner.loader, signature.parameters);
  Object* exceptions = link_class_array(thread, owner, ClassFile::index_list(attributes, "Exceptions"));
  Object* generic = generic_signature(thread, owner, attributes);
  Object* annotations = attribute_bytes(thread, attributes, kAnnotations);
  Object* parameter_annotations = attribute_bytes(thread, attributes, "RuntimeVisibleParameterAnnotations");
  if (method.name == "<init>") {
    return kConstructor.constructor.construct(thread, owner.mirror, parameter_types, exceptions, method.flags,
                                              method.index, generic, annotations, parameter_annotations);
  }
  return kMethod.constructor.construct(thread, owner.mirror, intern(thread, method.name), parameter_types,
                                       load_type(thread, owner.loader, signature.result).mirror, exceptions,
                                       method.flags, method.index, generic, annotations, parameter_annotations,
                                       attribute_bytes(thread, attributes, "AnnotationDefault"));
}

Object* reflect_field(JavaThread& thread, Field& field) {
  const Class& owner = *field.owner;
  const Attributes& attributes = field.info->attributes;
  return kNewField.construct(thread, owner.mirror, intern(thread, field.name),
                             load_type(thread, owner.loader, field.descriptor).mirror, field.flags,
                             is_trusted_final(field), field.index, generic_signature(thread, owner, attributes),
                             attribute_bytes(thread, attributes, kAnnotations));
}

Method& reflected_method(Object* executable) {
  const ExecutableClass& kind = kind_of(executable);
  return class_of_mirror(kind.owner(executable)).methods.at(kind.slot(executable));
}

Field& reflected_field(Object* field) { return class_of_mirror(kFieldOwner(field)).fields.at(kFieldSlot(field)); }

Object* instantiate(JavaThread& thread, Class& klass) {
  if ((klass.flags & flag::kAbstract) != 0) throw_new(thread, Exception::instantiation, klass.java_name());
  if (&klass == &*kClass) throw_new(thread, Exception::illegal_access, klass.java_name());
  initialize(thread, klass);
  return new_instance(thread, klass);
}

}  // namespace cojvm::vm::jdk
