// The JNIEnv table: classes, exceptions, references and monitors.

#include "vm/classes/loading.hpp"
#include "vm/classes/resolution.hpp"
#include "vm/cluster/calls.hpp"
#include "vm/jdk/loaders.hpp"
#include "vm/jdk/native_lookup.hpp"
#include "vm/jdk/references.hpp"
#include "vm/jdk/reflection.hpp"
#include "vm/jdk/strings.hpp"
#include "vm/jni/functions.hpp"
#include "vm/runtime/roots.hpp"
#include "vm/runtime/synchronization.hpp"

namespace cojvm::vm::jni {
namespace {

constexpr std::uintptr_t kWeakTag = 1;

constinit const jdk::KnownMethod kPrintStackTrace(jdk::kThrowable, "printStackTrace", "()");

Object* find(JavaThread& thread, const char* name) {
  Class& klass = load_class(thread, jdk::loader_for_jni(thread), name);
  initialize(thread, klass);
  return klass.mirror;
}

Object* define(JavaThread& thread, const char* name, Object* loader, const std::uint8_t* bytes, jint length) {
  return define_class(thread, {bytes, bytes + length},
                      {loader, name == nullptr ? "" : name, nullptr, jdk::is_trusted_loader(loader)})
      .mirror;
}

jint throw_class(JavaThread& thread, Class& klass, const char* message) {
  take_exception(thread);
  Object* text = message == nullptr ? nullptr : jdk::new_string(thread, message);
  Method* constructor = klass.declared_method("<init>", text == nullptr ? "()V" : "(Ljava/lang/String;)V");
  if (constructor == nullptr) throw_new(thread, "java/lang/NoSuchMethodError", "{}.<init>", klass.java_name());
  Object* exception = jdk::instantiate(thread, klass);
  invoke(thread, *constructor, pack_arguments(exception, text).data());
  thread.pending_exception = exception;
  return JNI_OK;
}

void describe_exception(JavaThread& thread) {
  if (Object* exception = take_exception(thread)) guarded([&] { kPrintStackTrace(thread, exception); });
  take_exception(thread);
}

void delete_local(JavaThread& thread, Object* object) {
  // The slot is emptied rather than removed, since frames are remembered by position.
  std::vector<Object*>& locals = thread.jni->locals;
  const auto found = std::find(locals.rbegin(), locals.rend(), object);
  if (found != locals.rend()) *found = nullptr;
}

jint push_frame(JavaThread& thread) {
  thread.jni->local_frames.push_back(thread.jni->locals.size());
  return JNI_OK;
}

Object* pop_frame(JavaThread& thread, Object* result) {
  JniState& state = *thread.jni;
  if (state.local_frames.empty()) return result;
  state.locals.resize(state.local_frames.back());
  state.local_frames.pop_back();
  return result;
}

Reference new_weak(JavaThread& thread, Object* object) {
  if (object == nullptr) return {};
  return Reference{reinterpret_cast<std::uintptr_t>(keep_forever(jdk::new_weak_reference(thread, object))) | kWeakTag};
}

void delete_global(JavaThread& /*thread*/, Reference reference) {
  release(reinterpret_cast<Object*>(raw(reference) & ~kWeakTag));
}

/// A local and a global reference to one object are the same address, so the local kind wins.
jobjectRefType reference_type(JavaThread& thread, Reference reference) {
  if (reference == Reference{}) return JNIInvalidRefType;
  if ((raw(reference) & kWeakTag) != 0) return JNIWeakGlobalRefType;
  Object* object = resolve_reference(raw(reference));
  return is_retained(object) && std::ranges::count(thread.jni->locals, object) == 0 ? JNIGlobalRefType
                                                                                    : JNILocalRefType;
}

template <void (*Operation)(JavaThread&, Object*) noexcept>
void monitor_operation(JavaThread& thread, Object* object) {
  Object* earlier = take_exception(thread);
  Operation(thread, non_null(thread, object));
  throw_if_pending(thread);
  thread.pending_exception = earlier;
}

template <void (*Operation)(JavaThread&, Object*) noexcept>
jint use_monitor(JavaThread& thread, Object* object) try {
  on_principal<&monitor_operation<Operation>>(thread, object);
  return JNI_OK;
} catch (const Thrown&) {
  return JNI_ERR;
}

JNINativeInterface_ make_table() {
  JNINativeInterface_ table{};
  set_raw(table.GetVersion, +[] { return jint{JNI_VERSION_10}; });
  set_raw(table.GetJavaVM, +[](JniState*, JavaVM** vm) { return *vm = java_vm(), jint{JNI_OK}; });
  set<find>(table.FindClass);
  set<define>(table.DefineClass);
  set<[](JavaThread&, Class& klass) {
    return klass.is_interface() || klass.super == nullptr ? nullptr : klass.super->mirror;
  }>(table.GetSuperclass);
  set<[](JavaThread&, Class& klass, Class& other) { return klass.is_subtype_of(other); }>(table.IsAssignableFrom);
  set<[](JavaThread&, Class& klass) { return jdk::kClassModule(klass.mirror); }>(table.GetModule);
  set<[](JavaThread&, Object* object) { return class_of(object).mirror; }>(table.GetObjectClass);
  set<[](JavaThread&, Object* object, Class& klass) {
    return object == nullptr || class_of(object).is_subtype_of(klass);
  }>(table.IsInstanceOf);
  set<[](JavaThread&, Object* first, Object* second) { return first == second; }>(table.IsSameObject);
  set<jdk::instantiate>(table.AllocObject);

  set<[](JavaThread& thread, Object* exception) { return thread.pending_exception = exception, jint{JNI_OK}; }>(
      table.Throw);
  set<throw_class>(table.ThrowNew);
  set<[](JavaThread& thread) { return thread.pending_exception; }>(table.ExceptionOccurred);
  set_raw(table.ExceptionCheck, +[](JniState* env) { return env->thread.pending_exception != nullptr; });
  set<[](JavaThread& thread) { take_exception(thread); }>(table.ExceptionClear);
  set<describe_exception>(table.ExceptionDescribe);
  set_raw(
      table.FatalError,
      +[](JniState*, const char* message) { base::fatal("FATAL ERROR in native method: {}", message); });

  set<[](JavaThread&, Object* object) { return object; }>(table.NewLocalRef);
  set<delete_local>(table.DeleteLocalRef);
  set_raw(table.EnsureLocalCapacity, +[] { return jint{JNI_OK}; });
  set<push_frame>(table.PushLocalFrame);
  set<pop_frame>(table.PopLocalFrame);
  set<[](JavaThread&, Object* object) { return Reference{reinterpret_cast<std::uintptr_t>(keep_forever(object))}; }>(
      table.NewGlobalRef);
  set<delete_global>(table.DeleteGlobalRef);
  set<new_weak>(table.NewWeakGlobalRef);
  set<delete_global>(table.DeleteWeakGlobalRef);
  set<reference_type>(table.GetObjectRefType);

  set<use_monitor<enter_monitor>>(table.MonitorEnter);
  set<use_monitor<exit_monitor>>(table.MonitorExit);
  add_member_functions(table);
  add_array_functions(table);
  return table;
}

const JNINativeInterface_ kFunctions = make_table();

}  // namespace
}  // namespace cojvm::vm::jni

namespace cojvm::vm {

JniState::JniState(JavaThread& owner) : functions(&jni::kFunctions), thread(owner) {}

Object* resolve_reference(std::uintptr_t reference) {
  auto* object = reinterpret_cast<Object*>(reference & ~jni::kWeakTag);
  return (reference & jni::kWeakTag) != 0 ? jdk::referent_of(object) : object;
}

}  // namespace cojvm::vm
