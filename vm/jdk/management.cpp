// The runtime, class loading, memory and collector beans of java.lang.management, for the cluster as one VM.

#include <unistd.h>

#include <chrono>

#include "base/counters.hpp"
#include "vm/classes/registry.hpp"
#include "vm/jdk/builtins.hpp"
#include "vm/jdk/strings.hpp"

namespace cojvm::vm::jdk {
namespace {

using Long = std::int64_t;

constinit const KnownClass kVmManagement("sun/management/VMManagementImpl");
constinit const KnownField<bool> kOwnCpuTimeSupport(kVmManagement, "currentThreadCpuTimeSupport");
constinit const KnownField<bool> kOtherCpuTimeSupport(kVmManagement, "otherThreadCpuTimeSupport");
constinit const KnownClass kUsage("java/lang/management/MemoryUsage");
constinit const KnownMethod kNewUsage(kUsage, "<init>", "(JJJJ)");
constinit const KnownClass kPoolBean("java/lang/management/MemoryPoolMXBean");
constinit const KnownClass kManagerBean("java/lang/management/MemoryManagerMXBean");
constinit const KnownClass kFactory("sun/management/ManagementFactoryHelper");
constinit const KnownMethod kCreateCollector(kFactory, "createGarbageCollector");

const auto kStartedAt = std::chrono::system_clock::now();
const auto kRunningSince = std::chrono::steady_clock::now();

Long in_milliseconds(auto duration) { return std::chrono::floor<std::chrono::milliseconds>(duration).count(); }

Long class_count() {
  Long count = 0;
  for_each_class([&](const Class& klass) { count += klass.file ? 1 : 0; });
  return count;
}

/// Nothing outside the heap is managed memory.
Object* memory_usage(JavaThread& thread, Object* /*bean*/, bool of_heap) {
  const heap::Heap& heap = *the_vm.heap;
  const Long committed = of_heap ? static_cast<Long>(heap.total_bytes()) : 0;
  const Long used = std::max<Long>(committed - static_cast<Long>(heap.free_bytes()), 0);
  const Long max = of_heap ? static_cast<Long>(heap.max_bytes()) : -1;
  return kNewUsage.construct(thread, Long{-1}, used, committed, max);
}

Object* no_pools(JavaThread& thread) { return kPoolBean.new_array(thread, 0); }

Object* memory_managers(JavaThread& thread) {
  const std::array managers{kCreateCollector(thread, new_string(thread, "CoJVM mark and sweep"), kNull).object()};
  return kManagerBean.array_from(thread, managers, std::identity{});
}

const Builtins kVmBuiltins(
    "sun/management/VMManagementImpl",
    {
        {"getVersion0", local<[](JavaThread& thread) { return new_string(thread, "3.0"); }>},
        {"initOptionalSupportFields", local<[] { kOwnCpuTimeSupport() = kOtherCpuTimeSupport() = true; }>},
        {"getProcessId", central<[] { return getpid(); }>},
        {"getStartupTime", central<[] { return in_milliseconds(kStartedAt.time_since_epoch()); }>},
        {"getUptime0", central<[] { return in_milliseconds(std::chrono::steady_clock::now() - kRunningSince); }>},
        {"getTotalClassCount", central<class_count>},
        {"getUnloadedClassCount", nothing},
        {"getVerboseClass", nothing},
        {"getVerboseGC", nothing},
    });
const Builtins kMemoryBuiltins("sun/management/MemoryImpl", {
                                                                {"getMemoryUsage0", local<memory_usage>},
                                                                {"getMemoryPools0", local<no_pools>},
                                                                {"getMemoryManagers0", local<memory_managers>},
                                                            });
const Builtins kManagerBuiltins("sun/management/MemoryManagerImpl", {{"getMemoryPools0", local<no_pools>}});
const Builtins kCollectorBuiltins(
    "sun/management/GarbageCollectorImpl",
    {
        {"getCollectionCount", central<[] { return base::Counter::snapshot()["collections"]; }>},
        {"getCollectionTime", central<[] { return base::Counter::snapshot()["collection_nanoseconds"] / 1000000; }>},
    });
// There are no HotSpot flags.
const Builtins kFlagBuiltins("com/sun/management/internal/Flag",
                             {{"initialize", nothing}, {"getInternalFlagCount", nothing}, {"getFlags", nothing}});

}  // namespace

/// libmanagement's table of VM functions. It loads only if the third, which gives the version, answers; the builtins
/// leave no other in use but for the queries that are not supported.
extern "C" [[gnu::visibility("default")]] const void* JVM_GetManagement(std::int32_t version) {
  using Function = std::int32_t (*)();
  static const std::int32_t agreed_version = version;
  static const auto table = [] {
    std::array<Function, 64> functions{};
    functions.fill([] {
      JavaThread& thread = *JavaThread::current();
      return thread.running([&] { return refused(thread, *thread.top_frame->method, nullptr).as<std::int32_t>(); });
    });
    functions[2] = [] { return agreed_version; };
    return functions;
  }();
  return table.data();
}

}  // namespace cojvm::vm::jdk
