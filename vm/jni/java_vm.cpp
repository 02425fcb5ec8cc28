// The JavaVM table: how threads that native code started find, or get, a JNIEnv.

#include "vm/jdk/threads.hpp"
#include "vm/jni/functions.hpp"

namespace cojvm::vm::jni {
namespace {

/// Not destroyed with the thread: one that ends without detaching keeps its Thread alive, as on the stock VM.
constinit thread_local JavaThread* attached = nullptr;

jint get_env(JavaVM* /*vm*/, void** env, jint version) {
  const JavaThread* thread = JavaThread::current();
  const bool is_jni = version >= JNI_VERSION_1_1 && version <= JNI_VERSION_10;
  *env = thread != nullptr && is_jni ? thread->jni.get() : nullptr;
  return thread == nullptr ? JNI_EDETACHED : is_jni ? JNI_OK : JNI_EVERSION;
}

template <bool kDaemon>
jint attach(JavaVM* vm, void** env, void* arguments) {
  if (JavaThread::current() == nullptr) {
    const auto* given = static_cast<const JavaVMAttachArgs*>(arguments);
    auto thread = std::make_unique<JavaThread>();
    Object* group = given == nullptr ? nullptr : resolve_reference(reinterpret_cast<std::uintptr_t>(given->group));
    const char* name = given == nullptr || given->name == nullptr ? "" : given->name;
    guarded([&] { jdk::attach_thread(*thread, group, name, jdk::ThreadRole::program, kDaemon); });
    if (thread->pending_exception != nullptr) return JNI_ERR;
    attached = thread.release();
    attached->begin_foreign_code();
  }
  return get_env(vm, env, JNI_VERSION_10);
}

jint detach(JavaVM* /*vm*/) {
  if (JavaThread::current() == nullptr) return JNI_OK;
  if (attached == nullptr || attached->top_frame != nullptr) return JNI_ERR;
  const std::unique_ptr<JavaThread> thread(std::exchange(attached, nullptr));
  thread->end_foreign_code();
  jdk::detach_thread(*thread);
  return JNI_OK;
}

}  // namespace

JavaVM* java_vm() {
  static const JNIInvokeInterface_ functions{
      .DestroyJavaVM = [](JavaVM*) -> jint { base::unsupported("JNI's DestroyJavaVM"); },
      .AttachCurrentThread = attach<false>,
      .DetachCurrentThread = detach,
      .GetEnv = get_env,
      .AttachCurrentThreadAsDaemon = attach<true>};
  static JavaVM vm{&functions};
  return &vm;
}

}  // namespace cojvm::vm::jni
