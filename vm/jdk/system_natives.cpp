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
                                   {"implSetSecurityManager(Ljava/lang/SecurityManager;)V",
                                    [](JavaThread& thread, Method& method, const Value* arguments) {
                                      return arguments[0].object() == nullptr ? Value{}
                                                                              : refused(thread, method, arguments);
                                    }},
                               });

const Builtins kRuntimeBuiltins("java/lang/Runtime",
                                {
                                    {"availableProcessors()I", local<[] { return the_vm.node->cluster_cores(); }>},
                                    {"freeMemory()J", local<[] { return the_vm.heap->free_bytes(); }>},
                                    {"totalMemory()J", local<[] { return the_vm.heap->total_bytes(); }>},
                                    {"maxMemory()J", local<[] { return the_vm.heap->max_bytes(); }>},
                                    {"gc()V", lengthy<local<[](JavaThread& thread) { the_vm.heap->collect(thread); }>>},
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
                                                             {"isDumpingClassList0()Z", nothing},
                                                             {"isDumpingArchive0()Z", nothing},
                                                             {"isSharingEnabled0()Z", nothing},
                                                             {"initializeFromArchive(Ljava/lang/Class;)V", nothing},
                                                             {"getRandomSeedForDumping()J", nothing},
                                                             {"logLambdaFormInvoker(Ljava/lang/String;)V", nothing},
                                                         });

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
        {"attach(Ljava/lang/String;II)Ljava/nio/ByteBuffer;", refused},
    });

const Builtins kScopedBuiltins("jdk/internal/misc/ScopedMemoryAccess",
                               {{"registerNatives()V", nothing},
                                {"closeScope0(Ljdk/internal/misc/ScopedMemoryAccess$Scope;Ljdk/internal/misc/"
                                 "ScopedMemoryAccess$Scope$ScopedAccessError;)Z",
                                 refused}});
const Builtins kAtomicBuiltins("java/util/concurrent/atomic/AtomicLong",
                               {{"VMSupportsCS8()Z", local<[] { return true; }>}});

}  // namespace
}  // namespace cojvm::vm::jdk
