// The JNIEnv table: classes, exceptions, references and monitors.

#include "vm/jdk/loaders.hpp"
#include "vm/jdk/native_lookup.hpp"
#include "vm/jdk/references.hpp"
#include "vm/jdk/reflection.hpp"
#include "vm/jdk/strings.hpp"
#include "vm/jdk/throwables.hpp"
#include "vm/jdk/virtual_threads.hpp"
#include "vm/jni/functions.hpp"
#include "vm/model/member_lookup.hpp"
#include "vm/runtime/classes/loading.hpp"
#include "vm/runtime/cluster/calls.hpp"
#include "vm/runtime/roots.hpp"
#include "vm/runtime/synchronization.hpp"

namespace cojvm::vm::jni {
namespace {

constexpr std::uintptr_t kTagMask = 3;

const jdk::KnownMethod kPrintStackTrace(jdk::kThrowable, "printStackTrace", "()V");

ReferenceTag tag_of(Reference reference) { return static_cast<ReferenceTag>(raw(reference) & kTagMask); }

template <typename T>
T* untagged(Reference reference) {
  return reinterpret_cast<T*>(raw(reference) & ~kTagMask);
}

Object* find(JavaThread& thread, const char* given) {
  if (given == nullptr) throw_new(thread, Exception::no_class_def_found_error, "No class name given");
  // The stock VM also takes a descriptor, and libraries have come to rely on it.
  std::string_view name = given;
  if (name.starts_with('L') && name.ends_with(';')) name = name.substr(1, name.size() - 2);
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
  thread.pending_exception = jdk::construct_exception(thread, klass, text);
  return JNI_OK;
}

void describe_exception(JavaThread& thread) {
  if (Object* exception = take_exception(thread)) guarded([&] { kPrintStackTrace(thread, exception); });
  take_exception(thread);
}

void delete_local(JavaThread& thread, Reference reference) {
  if (tag_of(reference) == ReferenceTag::local) thread.native_holds.locals.remove(untagged<Object*>(reference));
}

jint push_frame(JavaThread& thread, jint capacity) {
  if (capacity < 0) return JNI_ERR;
  thread.native_holds.locals.open_frame(LocalReferences::Opener::push_local_frame);
  return JNI_OK;
}

Object* pop_frame(JavaThread& thread, Object* result) {
  thread.native_holds.locals.close_pushed_frame();
  return result;
}

Reference new_global(JavaThread& /*thread*/, Object* object) {
  return tagged(keep_forever(object), ReferenceTag::global);
}

Reference new_weak(JavaThread& thread, Object* object) {
  if (object == nullptr) return {};
  return tagged(keep_forever(jdk::new_weak_reference(thread, object)), ReferenceTag::weak);
}

void delete_global(JavaThread& /*thread*/, Reference reference) {
  if (tag_of(reference) >= ReferenceTag::global) release(untagged<Object>(reference));
}

jobjectRefType reference_type(JavaThread& /*thread*/, Reference reference) {
  if (reference == Reference{}) return JNIInvalidRefType;
  if (tag_of(reference) == ReferenceTag::weak) return JNIWeakGlobalRefType;
  return tag_of(reference) == ReferenceTag::global ? JNIGlobalRefType : JNILocalRefType;
}

void enter_and_note(JavaThread& thread, Object* object) {
  enter_monitor(thread, object);
  thread.native_holds.monitors.push_back(keep_forever(object));
}

void exit_and_forget(JavaThread& thread, Object* object) {
  exit_monitor(thread, object);
  std::vector<Object*>& entered = thread.native_holds.monitors;
  const auto found = std::find(entered.rbegin(), entered.rend(), object);
  if (found == entered.rend()) return;
  entered.erase(std::next(found).base());
  release(object);
}

template <void (*Operation)(JavaThread&, Object*)>
void monitor_operation(JavaThread& thread, Object* object) {
  Object* earlier = take_exception(thread);
  Operation(thread, non_null(thread, object));
  throw_if_pending(thread);
  thread.pending_exception = earlier;
}

template <void (*Operation)(JavaThread&, Object*)>
jint use_monitor(JavaThread& thread, Object* object) try {
  on_principal<&monitor_operation<Operation>>(thread, object);
  return JNI_OK;
} catch (const Thrown&) {
  return JNI_ERR;
}

/// Java 17's table, and what has been added since.
struct FunctionTable : JNINativeInterface_ {
  void* is_virtual_thread;
  void* get_string_utf_length_as_long;
};
static_assert(sizeof(JNINativeInterface_) == offsetof(JNINativeInterface_, GetModule) + sizeof(void*),
              "build against Java 17");

FunctionTable make_table() {
  FunctionTable table{};
  set<[](JavaThread&, Object* object) { return object != nullptr && jdk::is_virtual(object); }>(
      table.is_virtual_thread);
  set<[](JavaThread&, Object* string) { return static_cast<jlong>(jdk::to_utf8(string).size()); }>(
      table.get_string_utf_length_as_long);
  set_raw(table.GetVersion, &newest_version);
  set_raw(table.GetJavaVM, +[](JniState*, JavaVM** vm) { return *vm = java_vm(), jint{JNI_OK}; });
  set<find>(table.FindClass);
  set<define>(table.DefineClass);
  set<[](JavaThread&, Class& klass) {
    return klass.is_interface() || klass.super == nullptr ? nullptr : klass.super->mirror;
  }>(table.GetSuperclass);
  set<[](JavaThread&, Class& klass, Class& other) { return klass.is_subtype_of(other); }>(table.IsAssignableFrom);
  set<[](JavaThread&, Class& klass) -> Object* { return jdk::kClassModule(klass.mirror); }>(table.GetModule);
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
  set_raw(table.EnsureLocalCapacity, +[](JniState*, jint count) -> jint { return count < 0 ? JNI_ERR : JNI_OK; });
  set<push_frame>(table.PushLocalFrame);
  set<pop_frame>(table.PopLocalFrame);
  set<new_global>(table.NewGlobalRef);
  set<delete_global>(table.DeleteGlobalRef);
  set<new_weak>(table.NewWeakGlobalRef);
  set<delete_global>(table.DeleteWeakGlobalRef);
  set<reference_type>(table.GetObjectRefType);

  set<use_monitor<enter_and_note>>(table.MonitorEnter);
  set<use_monitor<exit_and_forget>>(table.MonitorExit);
  add_member_functions(table);
  add_array_functions(table);
  return table;
}

const FunctionTable kFunctions = make_table();

}  // namespace
}  // namespace cojvm::vm::jni

namespace cojvm::vm {

JniState::JniState(JavaThread& owner) : functions(&jni::kFunctions), thread(owner) {}

JniState& jni_state_of(JavaThread& thread) {
  if (!thread.jni) thread.jni = std::make_shared<JniState>(thread);
  return *thread.jni;
}

Object* resolve_reference(std::uintptr_t bits) {
  const jni::Reference reference{bits};
  if (jni::tag_of(reference) == ReferenceTag::local) return *jni::untagged<Object*>(reference);
  auto* object = jni::untagged<Object>(reference);
  return jni::tag_of(reference) == ReferenceTag::weak ? jdk::referent_of(object) : object;
}

}  // namespace cojvm::vm
