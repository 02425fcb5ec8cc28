// The functions that the JDK's native libraries import from libjvm.so.

#include <dlfcn.h>

#include <chrono>
#include <cstdarg>
#include <cstdio>
#include <mutex>

#include "vm/jdk/libraries.hpp"
#include "vm/jdk/native_lookup.hpp"
#include "vm/jdk/strings.hpp"
#include "vm/jni/functions.hpp"
#include "vm/runtime/vm.hpp"

namespace cojvm::vm::jdk {

#pragma GCC visibility push(default)
extern "C" {

void* JVM_LoadLibrary(const char* path, jboolean should_throw) {
  void* library = dlopen(path, RTLD_LAZY);
  if (library != nullptr || should_throw == JNI_FALSE) return library;
  const std::string message = fmt::format("{}: {}", path, dlerror());
  JavaThread& thread = *JavaThread::current();
  thread.running([&] { raise(thread, Exception::unsatisfied_link_error, message); });
  return nullptr;
}

void JVM_UnloadLibrary(void* library) { dlclose(library); }
void* JVM_FindLibraryEntry(void* library, const char* name) { return dlsym(library, name); }

jboolean JVM_IsSupportedJNIVersion(jint version) {
  return version == JNI_VERSION_1_1 || jni::is_supported_version(version);
}

void* JVM_LoadZipLibrary() { return open_library("libzip.so"); }
jboolean JVM_IsStaticallyLinked() { return JNI_FALSE; }

void* JVM_RawMonitorCreate() { return new std::recursive_mutex; }
void JVM_RawMonitorDestroy(std::recursive_mutex* mutex) { delete mutex; }
jint JVM_RawMonitorEnter(std::recursive_mutex* mutex) { return mutex->lock(), JNI_OK; }
void JVM_RawMonitorExit(std::recursive_mutex* mutex) { mutex->unlock(); }

char* JVM_NativePath(char* path) { return path; }
jlong JVM_NanoTime() { return the_vm.node->nano_time(); }
jlong JVM_CurrentTimeMillis() {
  return std::chrono::floor<std::chrono::milliseconds>(the_vm.node->wall_time()).count();
}
jint JVM_ActiveProcessorCount() { return static_cast<jint>(available_processors()); }
jboolean JVM_IsUseContainerSupport() { return JNI_FALSE; }
jboolean JVM_IsContainerized() { return JNI_FALSE; }
jni::Reference JVM_GetTemporaryDirectory(JniState* env) {
  return jni::in_vm(env, [&] { return new_string(env->thread, "/tmp"); });
}

/// Unlike vsnprintf, it reports a truncated result as -1.
int jio_vsnprintf(char* buffer, std::size_t size, const char* format, va_list arguments) {
  const int length = std::vsnprintf(buffer, size, format, arguments);
  return std::cmp_greater_equal(length, size) ? -1 : length;
}

int jio_snprintf(char* buffer, std::size_t size, const char* format, ...) {
  va_list arguments;
  va_start(arguments, format);
  const int length = jio_vsnprintf(buffer, size, format, arguments);
  va_end(arguments);
  return length;
}

int jio_vfprintf(std::FILE* file, const char* format, va_list arguments) {
  return std::vfprintf(file, format, arguments);
}

int jio_fprintf(std::FILE* file, const char* format, ...) {
  va_list arguments;
  va_start(arguments, format);
  const int length = std::vfprintf(file, format, arguments);
  va_end(arguments);
  return length;
}

// The libraries do not load without the rest. Builtins replace the natives that would call them, but for a few that
// only the stock VM's own features use.
#define X(name) \
  jobject JVM_##name() { return static_cast<jobject>(refuse_native_call()); }
// clang-format off
X(AddModuleExports) X(AddModuleExportsToAll) X(AddModuleExportsToAllUnnamed) X(AddReadsModule) X(AreNestMates)
X(ArrayCopy) X(AssertionStatusDirectives) X(BeforeHalt) X(CallStackWalk) X(ConstantPoolGetClassAt)
X(ConstantPoolGetClassAtIfLoaded) X(ConstantPoolGetClassRefIndexAt) X(ConstantPoolGetDoubleAt) X(ConstantPoolGetFieldAt)
X(ConstantPoolGetFieldAtIfLoaded) X(ConstantPoolGetFloatAt) X(ConstantPoolGetIntAt) X(ConstantPoolGetLongAt)
X(ConstantPoolGetMemberRefInfoAt) X(ConstantPoolGetMethodAt) X(ConstantPoolGetMethodAtIfLoaded)
X(ConstantPoolGetNameAndTypeRefIndexAt) X(ConstantPoolGetNameAndTypeRefInfoAt) X(ConstantPoolGetSize)
X(ConstantPoolGetStringAt) X(ConstantPoolGetTagAt) X(ConstantPoolGetUTF8At) X(CurrentThread) X(DefineArchivedModules)
X(DefineClassWithSource) X(DefineModule) X(DesiredAssertionStatus) X(DumpClassListToFile) X(DumpDynamicArchive)
X(DumpThreads) X(FillInStackTrace) X(FindClassFromBootLoader) X(FindClassFromCaller) X(FindLoadedClass)
X(FindPrimitiveClass) X(FindSignal) X(FreeMemory) X(GC) X(GetAllThreads) X(GetAndClearReferencePendingList)
X(GetArrayElement) X(GetArrayLength) X(GetCallerClass) X(GetClassAccessFlags) X(GetClassAnnotations)
X(GetClassConstantPool) X(GetClassContext) X(GetClassDeclaredConstructors) X(GetClassDeclaredFields)
X(GetClassDeclaredMethods) X(GetClassInterfaces) X(GetClassModifiers) X(GetClassSignature) X(GetClassSigners)
X(GetClassTypeAnnotations) X(GetDeclaredClasses) X(GetDeclaringClass) X(GetEnclosingMethodInfo) X(GetExtendedNPEMessage)
X(GetFieldTypeAnnotations) X(GetInheritedAccessControlContext)  X(GetMethodParameters)
X(GetMethodTypeAnnotations) X(GetNanoTimeAdjustment) X(GetNestHost) X(GetNestMembers) X(GetPermittedSubclasses)
X(GetPrimitiveArrayElement) X(GetProperties) X(GetProtectionDomain) X(GetRandomSeedForDumping) X(GetRecordComponents)
X(GetSimpleBinaryName) X(GetStackAccessControlContext) X(GetSystemPackage) X(GetSystemPackages) X(GetVmArguments)
X(Halt) X(HasReferencePendingList) X(HoldsLock) X(IHashCode) X(InitAgentProperties) X(InitClassName)
X(InitStackTraceElement) X(InitStackTraceElementArray) X(InitializeFromArchive) X(InternString) X(Interrupt)
X(InvokeMethod) X(IsArrayClass) X(IsCDSDumpingEnabled) X(IsDumpingClassList) X(IsHiddenClass) X(IsInterface)
X(IsPrimitiveClass) X(IsRecord) X(IsSharingEnabled) X(LatestUserDefinedLoader) X(LogLambdaFormInvoker)
X(LookupDefineClass) X(LookupLambdaProxyClassFromArchive) X(MaxMemory) X(MaxObjectInspectionAge) X(MoreStackWalk)
X(NewArray) X(NewInstanceFromConstructor) X(NewMultiArray) X(PhantomReferenceRefersTo) X(RaiseSignal) X(ReferenceClear)
X(ReferenceRefersTo) X(RegisterLambdaProxyClassForArchiving) X(RegisterSignal) X(ResumeThread) X(SetArrayElement)
X(SetBootLoaderUnnamedModule) X(SetClassSigners) X(SetNativeThreadName) X(SetPrimitiveArrayElement) X(SetThreadPriority)
X(Sleep) X(StartThread) X(StopThread) X(SupportsCX8) X(SuspendThread) X(TotalMemory) X(WaitForReferencePendingList)
X(Yield)
// In early updates of 17.
X(IsThreadAlive)
// In later releases.
X(CreateThreadSnapshot) X(CurrentCarrierThread) X(EnsureMaterializedForStackWalk_func) X(ExpandStackFrameInfo)
X(FindScopedValueBindings) X(GetCDSConfigStatus) X(GetClassFileVersion) X(GetNextThreadIdOffset) X(GetStackTrace)
X(IsContinuationsSupported) X(IsFinalizationEnabled) X(IsForeignLinkerSupported) X(IsPreviewEnabled)
X(NeedsClassInitBarrierForCDS) X(PrintWarningAtDynamicAgentLoad) X(RegisterContinuationMethods)
X(ReportFinalizationComplete) X(ScopedValueCache) X(SetCurrentThread) X(SetScopedValueCache) X(SetStackWalkContinuation)
X(SleepNanos) X(TakeVirtualThreadListToUnblock) X(VirtualThreadDisableSuspend) X(VirtualThreadEnd)
X(VirtualThreadHideFrames) X(VirtualThreadMount) X(VirtualThreadPinnedEvent) X(VirtualThreadStart) X(VirtualThreadUnmount)
// clang-format on
#undef X

}  // extern "C"
#pragma GCC visibility pop

}  // namespace cojvm::vm::jdk
