// JNI's access to fields and methods.

#include <alloca.h>

#include <cstdarg>

#include "vm/jdk/reflection.hpp"
#include "vm/jni/functions.hpp"
#include "vm/jni/native_call.hpp"
#include "vm/model/member_lookup.hpp"
#include "vm/runtime/synchronization.hpp"

namespace cojvm::vm::jni {
namespace {

enum class Call : std::uint8_t { dispatched, exact, constructor };

template <bool kStatic>
Method* method_id(JavaThread& thread, Class& klass, const char* name, const char* descriptor) {
  initialize(thread, klass);
  Method* method = find_method(klass, name, descriptor);
  if (method == nullptr || method->is_static() != kStatic) throw_new(thread, Exception::no_such_method_error, name);
  return method;
}

template <bool kStatic>
Field* field_id(JavaThread& thread, Class& klass, const char* name, const char* descriptor) {
  initialize(thread, klass);
  Field* field = find_field(klass, name, descriptor);
  if (field == nullptr || field->is_static() != kStatic) throw_new(thread, Exception::no_such_field_error, name);
  return field;
}

template <typename T>
heap::Stored<T>& place_of(Object* object, const Field& field) {
  return (field.is_static() ? field.owner->mirror : object)->at<T>(field.offset);
}

template <typename T>
T get_field(JavaThread& thread, Object* object, Field* field) {
  auto& place = place_of<T>(object, *field);
  return field->has(flag::kVolatile) ? load_volatile(thread, place) : place;
}

template <typename T>
void set_field(JavaThread& thread, Object* object, Field* field, T value) {
  auto& place = place_of<T>(object, *field);
  if constexpr (std::is_same_v<T, jboolean>) value &= 1;
  if (field->has(flag::kVolatile)) {
    store_volatile(thread, place, value);
  } else {
    place = value;
  }
}

Value next_argument(const jvalue*& arguments, BasicType type) { return load_value(arguments++, type); }

Value next_argument(va_list& arguments, BasicType type) {
  if (type == BasicType::float_) return Value::of(static_cast<float>(va_arg(arguments, double)));
  if (type == BasicType::double_) return Value::of(va_arg(arguments, double));
  return bytes_of(type) == sizeof(jlong) ? Value::of(va_arg(arguments, jlong)) : Value::of(va_arg(arguments, jint));
}

/// `target` is the receiver, or a class for static methods and constructors.
template <typename T, Call kCall, typename Arguments>
auto call(JniState* env, std::uintptr_t target, Method* method, Arguments& arguments) {
  return in_vm(env, [&] {
    JavaThread& thread = env->thread;
    auto* slots = static_cast<Value*>(alloca((method->argument_slots + 1) * sizeof(Value)));
    Value* next = slots;
    Object* receiver = resolve_reference(target);
    if (kCall == Call::constructor) receiver = jdk::instantiate(thread, class_of_mirror(receiver));
    if (!method->is_static()) *next++ = Value::of(non_null(thread, receiver));
    for (const std::string_view parameter : Signature(method->descriptor).parameters) {
      const BasicType type = basic_type_of(parameter);
      *next = next_argument(arguments, type);
      if (type == BasicType::reference) *next = Value::of(resolve_reference(next->bits));
      if (type == BasicType::boolean) *next = Value::of(next->as<jboolean>() != 0);
      next += slots_of(type);
    }
    [[maybe_unused]] const Value result = (kCall == Call::dispatched ? dispatch : invoke)(thread, *method, slots);
    if constexpr (!std::is_void_v<T>)
      return (kCall == Call::constructor ? Value::of(receiver) : result).template as<T>();
  });
}

/// JNI's three ways of passing arguments. The nonvirtual functions have an unused class before the method.
template <typename T, Call kCall, typename... Unused>
struct Callers {
  static auto with_array(JniState* env, std::uintptr_t target, Unused... /*klass*/, Method* method,
                         const jvalue* arguments) {
    return call<T, kCall>(env, target, method, arguments);
  }

  struct Arguments {
    ~Arguments() { va_end(list); }
    va_list list;
  };

  static auto with_list(JniState* env, std::uintptr_t target, Unused... /*klass*/, Method* method, va_list given) {
    Arguments arguments;
    va_copy(arguments.list, given);
    return call<T, kCall>(env, target, method, arguments.list);
  }

  static auto with_dots(JniState* env, std::uintptr_t target, Unused... /*klass*/, Method* method, ...) {
    Arguments arguments;
    va_start(arguments.list, method);
    return call<T, kCall>(env, target, method, arguments.list);
  }

  static void install(auto& dots, auto& list, auto& array) {
    set_raw(dots, &with_dots);
    set_raw(list, &with_list);
    set_raw(array, &with_array);
  }
};

jint register_natives(JavaThread& thread, Class& klass, const JNINativeMethod* natives, jint count) {
  for (const JNINativeMethod& native : std::span(natives, count)) {
    Method* method = find_method(klass, native.name, native.signature);
    if (method == nullptr || !method->has(flag::kNative)) {
      raise(thread, Exception::no_such_method_error,
            fmt::format("Method {}.{}{} is not declared as native", klass.java_name(), native.name, native.signature));
      return JNI_ERR;
    }
    bind_native(*method, native.fnPtr);
  }
  return JNI_OK;
}

jint unregister_natives(JavaThread& /*thread*/, Class& klass) {
  for (Method& method : klass.methods) bind_native(method, nullptr);
  return JNI_OK;
}

}  // namespace

#define COJVM_JNI_CALLS(Name, T)                                                                                    \
  Callers<T, Call::dispatched>::install(table.Call##Name##Method, table.Call##Name##MethodV,                        \
                                        table.Call##Name##MethodA);                                                 \
  Callers<T, Call::dispatched>::install(table.CallStatic##Name##Method, table.CallStatic##Name##MethodV,            \
                                        table.CallStatic##Name##MethodA);                                           \
  Callers<T, Call::exact, jclass>::install(table.CallNonvirtual##Name##Method, table.CallNonvirtual##Name##MethodV, \
                                           table.CallNonvirtual##Name##MethodA);
// NOLINTBEGIN(bugprone-macro-parentheses): T is a type.
#define COJVM_JNI_MEMBERS(Name, T, Letter)         \
  COJVM_JNI_CALLS(Name, T)                         \
  set<get_field<T>>(table.Get##Name##Field);       \
  set<get_field<T>>(table.GetStatic##Name##Field); \
  set<set_field<T>>(table.Set##Name##Field);       \
  set<set_field<T>>(table.SetStatic##Name##Field);

// NOLINTEND(bugprone-macro-parentheses)

void add_member_functions(JNINativeInterface_& table) {
  COJVM_JNI_PRIMITIVES(COJVM_JNI_MEMBERS)
  COJVM_JNI_MEMBERS(Object, Object*, 'L')
  COJVM_JNI_CALLS(Void, void)
  Callers<Object*, Call::constructor>::install(table.NewObject, table.NewObjectV, table.NewObjectA);
  set<method_id<false>>(table.GetMethodID);
  set<method_id<true>>(table.GetStaticMethodID);
  set<field_id<false>>(table.GetFieldID);
  set<field_id<true>>(table.GetStaticFieldID);
  set<[](JavaThread&, Object* method) { return &jdk::reflected_method(method); }>(table.FromReflectedMethod);
  set<[](JavaThread&, Object* field) { return &jdk::reflected_field(field); }>(table.FromReflectedField);
  set<[](JavaThread& thread, Object*, Method* method) { return jdk::reflect_method(thread, *method); }>(
      table.ToReflectedMethod);
  set<[](JavaThread& thread, Object*, Field* field) { return jdk::reflect_field(thread, *field); }>(
      table.ToReflectedField);
  set<register_natives>(table.RegisterNatives);
  set<unregister_natives>(table.UnregisterNatives);
}

}  // namespace cojvm::vm::jni
