// The native half of NativeRules.java.

#include <dlfcn.h>
#include <jni.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <bit>
#include <csignal>
#include <numeric>
#include <string>
#include <thread>
#include <vector>

extern "C" {

JNIEXPORT jint Java_NativeRules_missingFunctions(JNIEnv* env, jclass /*owner*/) {
  constexpr int kReserved = 4;
  const auto table = std::bit_cast<std::array<void*, sizeof(JNINativeInterface_) / sizeof(void*)>>(*env->functions);
  return static_cast<jint>(std::count(table.begin() + kReserved, table.end(), nullptr));
}

JNIEXPORT jboolean Java_NativeRules_findsItsVm(JNIEnv* env, jclass /*owner*/) {
  auto* const list = reinterpret_cast<decltype(&JNI_GetCreatedJavaVMs)>(dlsym(RTLD_DEFAULT, "JNI_GetCreatedJavaVMs"));
  JavaVM* own = nullptr;
  JavaVM* listed = nullptr;
  jsize count = 0;
  env->GetJavaVM(&own);
  return list != nullptr && list(&listed, 1, &count) == JNI_OK && count == 1 && listed == own;
}

JNIEXPORT jclass Java_NativeRules_findClass(JNIEnv* env, jclass /*owner*/, jstring name) {
  const char* text = env->GetStringUTFChars(name, nullptr);
  jclass found = env->FindClass(text);
  env->ReleaseStringUTFChars(name, text);
  return found;
}

JNIEXPORT jstring Java_NativeRules_referenceKinds(JNIEnv* env, jclass /*owner*/, jobject argument) {
  std::string kinds;
  for (jobject reference :
       {argument, env->NewLocalRef(argument), env->NewGlobalRef(argument), env->NewWeakGlobalRef(argument)}) {
    kinds += std::to_string(env->GetObjectRefType(reference)) + (env->IsSameObject(reference, argument) ? "= " : "! ");
  }
  return env->NewStringUTF(kinds.c_str());
}

JNIEXPORT jint Java_NativeRules_allocateAndDelete(JNIEnv* env, jclass /*owner*/, jint times, jint bytes) {
  for (jint done = 0; done < times; ++done) {
    jbyteArray array = env->NewByteArray(bytes);
    if (array == nullptr) return done;
    env->DeleteLocalRef(array);
  }
  return times;
}

JNIEXPORT jint Java_NativeRules_throughPipe(JNIEnv* env, jclass /*owner*/, jbyteArray from, jbyteArray to) {
  std::array<int, 2> ends{};
  if (pipe(ends.data()) != 0) return -1;
  const jsize length = env->GetArrayLength(from);
  void* source = env->GetPrimitiveArrayCritical(from, nullptr);
  void* target = env->GetPrimitiveArrayCritical(to, nullptr);
  const ssize_t moved = write(ends[1], source, length) == length ? read(ends[0], target, length) : -1;
  env->ReleasePrimitiveArrayCritical(to, target, 0);
  env->ReleasePrimitiveArrayCritical(from, source, JNI_ABORT);
  std::ranges::for_each(ends, close);
  return static_cast<jint>(moved);
}

JNIEXPORT void Java_NativeRules_writeFirst(JNIEnv* env, jclass owner, jintArray array) {
  jint* values = env->GetIntArrayElements(array, nullptr);
  values[0] = 1;
  env->CallStaticVoidMethod(owner, env->GetStaticMethodID(owner, "writeNeighbour", "()V"));
  env->ReleaseIntArrayElements(array, values, 0);
}

JNIEXPORT jint Java_NativeRules_sumInForeignThread(JNIEnv* env, jclass /*owner*/, jobject monitor, jintArray array) {
  JavaVM* vm = nullptr;
  env->GetJavaVM(&vm);
  jobject shared_monitor = env->NewGlobalRef(monitor);
  auto* const shared_array = static_cast<jintArray>(env->NewGlobalRef(array));
  std::vector<jint> values(env->GetArrayLength(array));
  std::thread([&] {
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, nullptr);
    JNIEnv* own = nullptr;
    vm->AttachCurrentThread(reinterpret_cast<void**>(&own), nullptr);
    own->MonitorEnter(shared_monitor);
    own->GetIntArrayRegion(shared_array, 0, static_cast<jsize>(values.size()), values.data());
    vm->DetachCurrentThread();
  }).join();
  return std::reduce(values.begin(), values.end());
}

}  // extern "C"
