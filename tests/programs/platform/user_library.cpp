// The native half of UserLibrary.java.

#include <jni.h>

#include <array>
#include <string>
#include <thread>

namespace {

JavaVM* java_vm = nullptr;
jclass library_class = nullptr;

jint twice(JNIEnv* /*env*/, jclass /*owner*/, jint value) { return 2 * value; }

}  // namespace

extern "C" {

JNIEXPORT jint JNI_OnLoad(JavaVM* vm, void* /*reserved*/) {
  java_vm = vm;
  JNIEnv* env = nullptr;
  vm->GetEnv(reinterpret_cast<void**>(&env), JNI_VERSION_1_8);
  library_class = static_cast<jclass>(env->NewGlobalRef(env->FindClass("UserLibrary")));
  std::string name = "registered";
  std::string descriptor = "(I)I";
  const JNINativeMethod method{name.data(), descriptor.data(), reinterpret_cast<void*>(twice)};
  env->RegisterNatives(library_class, &method, 1);
  return JNI_VERSION_1_8;
}

JNIEXPORT jdouble Java_UserLibrary_mix(JNIEnv* /*env*/, jclass /*owner*/, jboolean flag, jbyte small, jchar letter,
                                       jshort half, jint whole, jlong wide, jfloat single, jdouble real) {
  return static_cast<double>(flag + small + letter + half + whole + wide) + single + real;
}

JNIEXPORT jfloat Java_UserLibrary_weigh(JNIEnv* /*env*/, jclass /*owner*/, jint a, jdouble b, jlong c, jfloat d,
                                        jbyte e, jdouble f, jshort g, jfloat h, jchar i, jdouble j, jint k, jfloat l,
                                        jlong m, jdouble n, jint o, jfloat p, jint q, jdouble r, jint s, jfloat t,
                                        jint u, jint v, jint w) {
  const auto by_place = [](auto... values) {
    double sum = 0;
    double place = 0;
    ((sum += static_cast<double>(values) * ++place), ...);
    return static_cast<jfloat>(sum);
  };
  return by_place(a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p, q, r, s, t, u, v, w);
}

JNIEXPORT jbyte Java_UserLibrary_lowByte(JNIEnv* /*env*/, jclass /*owner*/, jint value) {
  return static_cast<jbyte>(value);
}

JNIEXPORT jstring Java_UserLibrary_shout(JNIEnv* env, jclass /*owner*/, jstring text) {
  const char* utf8 = env->GetStringUTFChars(text, nullptr);
  const std::string louder = std::string(utf8) + "!";
  env->ReleaseStringUTFChars(text, utf8);
  return env->NewStringUTF(louder.c_str());
}

JNIEXPORT void Java_UserLibrary_square___3I(JNIEnv* env, jclass /*owner*/, jintArray array) {
  jint* values = env->GetIntArrayElements(array, nullptr);
  for (jint index = 0; index < env->GetArrayLength(array); ++index) values[index] *= values[index];
  env->ReleaseIntArrayElements(array, values, 0);
}

JNIEXPORT void Java_UserLibrary_fail(JNIEnv* env, jclass /*owner*/, jstring message) {
  jclass type = env->FindClass("java/lang/IllegalStateException");
  env->Throw(static_cast<jthrowable>(
      env->NewObject(type, env->GetMethodID(type, "<init>", "(Ljava/lang/String;)V"), message)));
}

JNIEXPORT jobject Java_UserLibrary_nativeBuffer(JNIEnv* env, jclass /*owner*/) {
  static std::array<jbyte, 3> bytes{7, 8, 9};
  return env->NewDirectByteBuffer(bytes.data(), bytes.size());
}

JNIEXPORT jlong Java_UserLibrary_callBack(JNIEnv* env, jobject self, jint times) {
  jmethodID add = env->GetMethodID(library_class, "add", "(IFLjava/lang/String;)J");
  env->MonitorEnter(self);
  for (jint amount = 1; amount <= times; ++amount)
    env->CallLongMethod(self, add, amount, 2.0F, env->NewStringUTF("added"));
  env->MonitorExit(self);
  return env->GetLongField(self, env->GetFieldID(library_class, "total", "J"));
}

JNIEXPORT void Java_UserLibrary_callFromNewThread(JNIEnv* /*env*/, jclass /*owner*/) {
  std::thread([] {
    JNIEnv* env = nullptr;
    std::string name = "foreigner";
    JavaVMAttachArgs arguments{JNI_VERSION_1_8, name.data(), nullptr};
    java_vm->AttachCurrentThread(reinterpret_cast<void**>(&env), &arguments);
    jclass system = env->FindClass("java/lang/System");
    env->CallStaticVoidMethod(system, env->GetStaticMethodID(system, "gc", "()V"));
    env->CallStaticVoidMethod(library_class, env->GetStaticMethodID(library_class, "visited", "()V"));
    java_vm->DetachCurrentThread();
  }).join();
}

}  // extern "C"
