// The JavaVM table: how threads that native code started find, or get, a JNIEnv.

#include <unistd.h>

#include "vm/jdk/signals.hpp"
#include "vm/jdk/threads.hpp"
#include "vm/jni/functions.hpp"
#include "vm/runtime/directory/directory.hpp"

namespace cojvm::vm::jni {
namespace {

/// Not destroyed with the thread: one that ends without detaching keeps its Thread alive, as on the stock VM.
constinit thread_local JavaThread* attached = nullptr;
constinit thread_local sigset_t mask_before_attaching{};

jint get_env(JavaVM* /*vm*/, void** env, jint version) {
  JavaThread* thread = JavaThread::current();
  const bool is_jni = version >= JNI_VERSION_1_1 && version <= newest_version();
  *env = thread != nullptr && is_jni ? &jni_state_of(*thread) : nullptr;
  return thread == nullptr ? JNI_EDETACHED : is_jni ? JNI_OK : JNI_EVERSION;
}

template <bool kDaemon>
jint attach(JavaVM* vm, void** env, void* arguments) {
  if (JavaThread::current() == nullptr) {
    const auto* given = static_cast<const JavaVMAttachArgs*>(arguments);
    mask_before_attaching = jdk::unblock_fault_signals();
    auto thread = std::make_unique<JavaThread>();
    Object* group = given == nullptr ? nullptr : resolve_reference(reinterpret_cast<std::uintptr_t>(given->group));
    const char* name = given == nullptr || given->name == nullptr ? "" : given->name;
    guarded([&] { jdk::attach_thread(*thread, group, name, ThreadRole::program, kDaemon); });
    if (thread->pending_exception != nullptr) return JNI_ERR;
    attached = thread.release();
    attached->begin_foreign_code();
  }
  return get_env(vm, env, JNI_VERSION_10);
}

jint detach(JavaVM* /*vm*/) {
  if (JavaThread::current() == nullptr) return JNI_OK;
  if (attached == nullptr || attached->top_frame != nullptr) return JNI_ERR;
  attached->end_foreign_code();
  jdk::detach_thread(*attached);
  delete std::exchange(attached, nullptr);
  pthread_sigmask(SIG_SETMASK, &mask_before_attaching, nullptr);
  return JNI_OK;
}

/// The main thread does the same once `main` has returned: it waits for the other threads, runs the hooks, and ends the
/// process. So the caller only has to get out of its way. One that is in a native method cannot.
jint destroy(JavaVM* vm) {
  if (detach(vm) != JNI_OK) return JNI_ERR;
  for (;;) pause();
}

}  // namespace

// From 9 on, a version is its release in the upper half.
jint newest_version() {
  const unsigned release = the_vm.options->java_release;
  return (release >= 25 ? 24 : release >= 21 ? 21 : 10) << 16;
}

bool is_supported_version(jint version) {
  static constexpr std::array kVersions{JNI_VERSION_1_2, JNI_VERSION_1_4, JNI_VERSION_1_6, JNI_VERSION_1_8,
                                        JNI_VERSION_9,   JNI_VERSION_10,  19 << 16,        20 << 16,
                                        21 << 16,        24 << 16};
  return version <= newest_version() && std::ranges::count(kVersions, version) != 0;
}

JavaVM* java_vm() {
  static const JNIInvokeInterface_ functions{.DestroyJavaVM = destroy,
                                             .AttachCurrentThread = attach<false>,
                                             .DetachCurrentThread = detach,
                                             .GetEnv = get_env,
                                             .AttachCurrentThreadAsDaemon = attach<true>};
  static JavaVM vm{&functions};
  return &vm;
}

}  // namespace cojvm::vm::jni

extern "C" {

JNIEXPORT jint JNI_GetCreatedJavaVMs(JavaVM** vms, jsize capacity, jsize* count) {
  if (capacity > 0) vms[0] = cojvm::vm::jni::java_vm();
  if (count != nullptr) *count = 1;
  return JNI_OK;
}

// Only a node loads this library, so there is a VM already.
JNIEXPORT jint JNI_CreateJavaVM(JavaVM** /*vm*/, void** /*env*/, void* /*arguments*/) { return JNI_EEXIST; }

JNIEXPORT jint JNI_GetDefaultJavaVMInitArgs(void* arguments) {
  const jint version = static_cast<JavaVMInitArgs*>(arguments)->version;
  return cojvm::vm::jni::is_supported_version(version) ? JNI_OK : JNI_ERR;
}

}  // extern "C"
