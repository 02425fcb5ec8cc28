// Object, System, Runtime, and the JDK's small questions about the VM.

#include <chrono>

#include "vm/jdk/builtins.hpp"
#include "vm/jdk/halt.hpp"
#include "vm/jdk/strings.hpp"

namespace cojvm::vm::jdk {
namespace {

constinit const KnownField<Object*> kIn(kSystem, "in");
constinit const KnownField<Object*> kOut(kSystem, "out");
constinit const KnownField<Object*> kErr(kSystem, "err");
constinit const KnownClass kByteBuffer("java/nio/ByteBuffer");
constinit const KnownMethod kAllocateBuffer(kByteBuffer, "allocate");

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
                                   {"getClass", local<[](Object* object) { return &class_of(object); }>},
                                   {"hashCode", local<[](Object* object) { return identity_hash(object); }>},
                                   {"clone", local<clone_object>},
                               });

const Builtins kSystemBuiltins("java/lang/System",
                               {
                                   {"registerNatives", nothing},
                                   {"setIn0", local<[](Object* stream) { kIn() = stream; }>},
                                   {"setOut0", local<[](Object* stream) { kOut() = stream; }>},
                                   {"setErr0", local<[](Object* stream) { kErr() = stream; }>},
                                   {"currentTimeMillis", local<current_millis>},
                                   {"nanoTime", local<nano_time>},
                                   {"arraycopy", local<copy_array>},
                                   {"identityHashCode", local<[](Object* object) { return identity_hash(object); }>},
                                   {"implSetSecurityManager",
                                    [](JavaThread& thread, Method& method, const Value* arguments) {
                                      return arguments[0].object() == nullptr ? Value{}
                                                                              : refused(thread, method, arguments);
                                    }},
                               });

const Builtins kRuntimeBuiltins("java/lang/Runtime",
                                {
                                    {"availableProcessors", local<[] { return the_vm.node->cluster_cores(); }>},
                                    {"freeMemory", local<[] { return the_vm.heap->free_bytes(); }>},
                                    {"totalMemory", local<[] { return the_vm.heap->total_bytes(); }>},
                                    {"maxMemory", local<[] { return the_vm.heap->max_bytes(); }>},
                                    {"gc", lengthy<local<[](JavaThread& thread) { the_vm.heap->collect(thread); }>>},
                                });

const Builtins kShutdownBuiltins("java/lang/Shutdown", {{"beforeHalt", nothing}, {"halt0", central<halt_cluster>}});

const Builtins kVmBuiltins("jdk/internal/misc/VM", {
                                                       {"initialize", nothing},
                                                       {"getNanoTimeAdjustment", local<nanos_since>},
                                                       {"getRuntimeArguments", local<runtime_arguments>},
                                                   });

// There is no class data sharing.
const Builtins kSharingBuiltins("jdk/internal/misc/CDS", {
                                                             {"isDumpingClassList0", nothing},
                                                             {"isDumpingArchive0", nothing},
                                                             {"isSharingEnabled0", nothing},
                                                             {"initializeFromArchive", nothing},
                                                             {"getRandomSeedForDumping", nothing},
                                                             {"logLambdaFormInvoker", nothing},
                                                         });

// No tool reads these counters from outside, and in the heap every node can update them.
const Builtins kPerfBuiltins(
    "jdk/internal/perf/Perf",
    {
        {"registerNatives", nothing},
        {"createLong",
         local<[](JavaThread& thread) { return kAllocateBuffer(thread, std::int32_t{sizeof(std::int64_t)}); }>},
        {"highResCounter", local<nano_time>},
        {"highResFrequency", local<[] { return std::int64_t{std::nano::den}; }>},
        {"createByteArray", refused},
        {"attach(Ljava/lang/String;II)", refused},
    });

const Builtins kScopedBuiltins("jdk/internal/misc/ScopedMemoryAccess",
                               {{"registerNatives", nothing}, {"closeScope0", refused}});
const Builtins kAtomicBuiltins("java/util/concurrent/atomic/AtomicLong",
                               {{"VMSupportsCS8", local<[] { return true; }>}});

}  // namespace
}  // namespace cojvm::vm::jdk
