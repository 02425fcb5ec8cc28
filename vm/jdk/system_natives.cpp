// Object, System, Runtime, and the JDK's small questions about the VM.

#include <chrono>

#include "vm/jdk/builtins.hpp"
#include "vm/jdk/halt.hpp"
#include "vm/jdk/strings.hpp"

namespace cojvm::vm::jdk {
namespace {

const KnownField<Object*> kIn(kSystem, "in", "Ljava/io/InputStream;");
const KnownField<Object*> kOut(kSystem, "out", "Ljava/io/PrintStream;");
const KnownField<Object*> kErr(kSystem, "err", "Ljava/io/PrintStream;");
const KnownClass kByteBuffer("java/nio/ByteBuffer");
const KnownMethod kAllocateBuffer(kByteBuffer, "allocate", "(I)Ljava/nio/ByteBuffer;");

std::int64_t nano_time() { return the_vm.node->nano_time(); }

std::int64_t current_millis() {
  return std::chrono::floor<std::chrono::milliseconds>(the_vm.node->wall_time()).count();
}

/// The time since `offset` seconds after the epoch, in nanoseconds; -1 if that is too far away.
std::int64_t nanos_since(std::int64_t offset) {
  const auto now = the_vm.node->wall_time();
  const std::int64_t seconds = std::chrono::floor<std::chrono::seconds>(now).count();
  constexpr std::int64_t kMaxSeconds = std::int64_t{1} << 32;
  if (offset <= seconds - kMaxSeconds || offset >= seconds + kMaxSeconds) return -1;
  return std::chrono::nanoseconds(now - std::chrono::seconds(offset)).count();
}

Object* runtime_arguments(JavaThread& thread) {
  return kString.array_from(thread, the_vm.options->vm_arguments,
                            [&](const std::string& text) { return new_string(thread, text); });
}

Value set_security_manager(JavaThread& thread, Method& method, const Value* arguments) {
  return arguments[0].object() == nullptr ? Value{} : refused(thread, method, arguments);
}

void collect(JavaThread& thread) {
  if (!the_vm.options->ignores_requests_to_collect) the_vm.heap->collect(thread);
}

/// The Vector API runs as its Java code, and its preferred shape is the one that the stock VM would choose.
std::int32_t most_lanes(Class& element) {
  const unsigned vector_bytes = __builtin_cpu_supports("avx512bw") ? 64 : __builtin_cpu_supports("avx2") ? 32 : 16;
  return element.is_primitive() && element.type != BasicType::void_ ? vector_bytes / bytes_of(element.type) : -1;
}

const Builtins kObjectBuiltins("java/lang/Object",
                               {
                                   {"getClass()Ljava/lang/Class;",
                                    local<[](Object* object) { return &class_of(object); }>},
                                   {"hashCode()I", local<[](Object* object) { return identity_hash(object); }>},
                                   {"clone()Ljava/lang/Object;", local<clone_object>},
                               });

const Builtins kSystemBuiltins("java/lang/System",
                               {
                                   {"registerNatives()V", nothing},
                                   {"setIn0(Ljava/io/InputStream;)V", local<[](Object* stream) { kIn() = stream; }>},
                                   {"setOut0(Ljava/io/PrintStream;)V", local<[](Object* stream) { kOut() = stream; }>},
                                   {"setErr0(Ljava/io/PrintStream;)V", local<[](Object* stream) { kErr() = stream; }>},
                                   {"currentTimeMillis()J", local<current_millis>},
                                   {"nanoTime()J", local<nano_time>},
                                   {"arraycopy(Ljava/lang/Object;ILjava/lang/Object;II)V", local<copy_array>},
                                   {"identityHashCode(Ljava/lang/Object;)I",
                                    local<[](Object* object) { return identity_hash(object); }>},
                               });

const Builtins kSecurityBuiltins("java/lang/System", kUntil21,
                                 {{"implSetSecurityManager(Ljava/lang/SecurityManager;)V", set_security_manager}});

const Builtins kRuntimeBuiltins("java/lang/Runtime",
                                {
                                    {"availableProcessors()I", local<available_processors>},
                                    {"freeMemory()J", local<[] { return the_vm.heap->free_bytes(); }>},
                                    {"totalMemory()J", local<[] { return the_vm.heap->total_bytes(); }>},
                                    {"maxMemory()J", local<[] { return the_vm.heap->max_bytes(); }>},
                                    {"gc()V", lengthy<local<collect>>},
                                });

const Builtins kShutdownBuiltins("java/lang/Shutdown",
                                 {{"beforeHalt()V", nothing}, {"halt0(I)V", central<halt_cluster>}});

const Builtins kVmBuiltins("jdk/internal/misc/VM",
                           {
                               {"initialize()V", nothing},
                               {"getNanoTimeAdjustment(J)J", local<nanos_since>},
                               {"getRuntimeArguments()[Ljava/lang/String;", local<runtime_arguments>},
                           });

// There is no class data sharing.
const Builtins kSharingBuiltins("jdk/internal/misc/CDS", {
                                                             {"initializeFromArchive(Ljava/lang/Class;)V", nothing},
                                                             {"getRandomSeedForDumping()J", nothing},
                                                             {"logLambdaFormInvoker(Ljava/lang/String;)V", nothing},
                                                         });

const Builtins kOlderSharingBuiltins("jdk/internal/misc/CDS", kUntil21,
                                     {{"isDumpingClassList0()Z", nothing},
                                      {"isDumpingArchive0()Z", nothing},
                                      {"isSharingEnabled0()Z", nothing}});
const Builtins kNewerSharingBuiltins("jdk/internal/misc/CDS", kSince25,
                                     {{"getCDSConfigStatus()I", nothing},
                                      {"needsClassInitBarrier0(Ljava/lang/Class;)Z", nothing}});

// No tool reads these counters from outside, and in the heap every node can update them.
const Builtins kPerfBuiltins(
    "jdk/internal/perf/Perf",
    {
        {"registerNatives()V", nothing},
        {"createLong(Ljava/lang/String;IIJ)Ljava/nio/ByteBuffer;",
         local<[](JavaThread& thread) { return kAllocateBuffer(thread, std::int32_t{sizeof(std::int64_t)}); }>},
        {"highResCounter()J", local<nano_time>},
        {"highResFrequency()J", local<[] { return std::int64_t{std::nano::den}; }>},
        {"createByteArray(Ljava/lang/String;II[BI)Ljava/nio/ByteBuffer;", refused},

    });

const Builtins kOlderPerfBuiltins("jdk/internal/perf/Perf", kOnly17,
                                  {{"attach(Ljava/lang/String;II)Ljava/nio/ByteBuffer;", refused}});
const Builtins kNewerPerfBuiltins("jdk/internal/perf/Perf", kSince21, {{"attach0(I)Ljava/nio/ByteBuffer;", refused}});

const Builtins kPreviewBuiltins("jdk/internal/misc/PreviewFeatures", kSince21,
                                {{"isPreviewEnabled()Z", local<[] { return the_vm.options->enables_preview; }>}});
const Builtins kVectorBuiltins("jdk/internal/vm/vector/VectorSupport",
                               {{"registerNatives()I", nothing},
                                {"getMaxLaneCount(Ljava/lang/Class;)I", local<most_lanes>}});
// Only the stock VM's compiler can use the processor's features, or call the native libraries of vector functions.
const Builtins kFeatureBuiltins("jdk/internal/vm/vector/VectorSupport", kSince25,
                                {{"getCPUFeatures()Ljava/lang/String;",
                                  local<[](JavaThread& thread) { return new_string(thread, ""); }>}});
const Builtins kVectorMathBuiltins("jdk/incubator/vector/VectorMathLibrary$Library", kSince25,
                                   {{"getDefaultName()Ljava/lang/String;",
                                     local<[](JavaThread& thread) { return new_string(thread, "java"); }>}});
const Builtins kAtomicBuiltins("java/util/concurrent/atomic/AtomicLong", kUntil21,
                               {{"VMSupportsCS8()Z", local<[] { return true; }>}});

}  // namespace
}  // namespace cojvm::vm::jdk
