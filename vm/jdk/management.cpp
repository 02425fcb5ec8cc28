// The runtime, class loading and compilation beans of java.lang.management, for the cluster as one VM.

#include "vm/jdk/management.hpp"

#include <unistd.h>

#include "base/counters.hpp"
#include "dsm/cluster_clock.hpp"
#include "vm/jdk/builtins.hpp"
#include "vm/jdk/native_lookup.hpp"
#include "vm/jdk/strings.hpp"
#include "vm/runtime/classes/registry.hpp"
#include "vm/runtime/classes/unloading.hpp"
#include "vm/runtime/directory/directory.hpp"

namespace cojvm::vm::jdk {
namespace {

using Long = std::int64_t;

constexpr Long kMillion = 1'000'000;

const KnownClass kVmManagement("sun/management/VMManagementImpl");
const KnownClass kVm("jdk/internal/misc/VM");
const KnownMethod kRuntimeArguments(kVm, "getRuntimeArguments", "()[Ljava/lang/String;");

const Long kStartedAt = dsm::system_nanoseconds();
const Long kRunningSince = dsm::monotonic_nanoseconds();

const KnownField<bool> kFeatures[] = {
    {kVmManagement, "compTimeMonitoringSupport", "Z"},    {kVmManagement, "threadContentionMonitoringSupport", "Z"},
    {kVmManagement, "currentThreadCpuTimeSupport", "Z"},  {kVmManagement, "otherThreadCpuTimeSupport", "Z"},
    {kVmManagement, "objectMonitorUsageSupport", "Z"},    {kVmManagement, "synchronizerUsageSupport", "Z"},
    {kVmManagement, "threadAllocatedMemorySupport", "Z"}, {kVmManagement, "gcNotificationSupport", "Z"},
};

void declare_features() {
  for (const KnownField<bool>& feature : kFeatures) feature() = true;
}

std::uint64_t total_class_count() {
  std::uint64_t count = unloaded_class_count();
  for_each_class([&](const Class& klass) { count += klass.file ? 1 : 0; });
  return count;
}

void set_verbose_class(JavaThread& thread, bool is_verbose) {
  if (is_verbose) throw_new(thread, Exception::unsupported_operation, "CoJVM does not support verbose class loading");
}

std::uint64_t compile_microseconds(JavaThread& /*thread*/) { return base::Counter::snapshot()["compile_microseconds"]; }

Long process_cpu_time(JavaThread& /*thread*/) {
  timespec time{};
  clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &time);
  return time.tv_sec * std::nano::den + time.tv_nsec;
}

/// RMI asks for a collection when the last is too long ago.
Long milliseconds_since_collection() {
  const Collection last = directory().collections.last(Collector::cluster);
  return (the_vm.node->nano_time() - (last.number != 0 ? last.report.ended_at : kRunningSince)) / kMillion;
}

const Builtins kVmBuiltins(
    "sun/management/VMManagementImpl",
    {
        {"getVersion0()Ljava/lang/String;", local<[](JavaThread& thread) { return new_string(thread, "3.0"); }>},
        {"initOptionalSupportFields()V", local<declare_features>},
        {"getProcessId()I", central<[] { return getpid(); }>},
        {"getVmArguments0()[Ljava/lang/String;", local<[](JavaThread& thread) { return kRuntimeArguments(thread); }>},
        {"getStartupTime()J", central<[] { return kStartedAt / kMillion; }>},
        {"getUptime0()J", central<[] { return uptime_milliseconds(the_vm.node->nano_time()); }>},
        {"getTotalCompileTime()J",
         local<[](JavaThread& thread) { return sum_over_nodes<&compile_microseconds>(thread) / std::milli::den; }>},
        {"getTotalClassCount()J", central<total_class_count>},
        {"getUnloadedClassCount()J", central<unloaded_class_count>},
        {"getVerboseClass()Z", nothing},
    });
const Builtins kClassLoadingBuiltins("sun/management/ClassLoadingImpl",
                                     {{"setVerboseClass(Z)V", local<set_verbose_class>}});
const Builtins kSystemBuiltins("com/sun/management/internal/OperatingSystemImpl",
                               {{"getProcessCpuTime0()J", local<sum_over_nodes<&process_cpu_time>>}});
// There are no HotSpot flags.
const Builtins kFlagBuiltins("com/sun/management/internal/Flag",
                             {{"initialize()V", nothing},
                              {"getInternalFlagCount()I", nothing},
                              {"getFlags([Ljava/lang/String;[Lcom/sun/management/internal/Flag;I)I", nothing}});
const Builtins kRmiBuiltins("sun/rmi/transport/GC",
                            {{"maxObjectInspectionAge()J", central<milliseconds_since_collection>}});

}  // namespace

Long uptime_milliseconds(Long nano_time) { return (nano_time - kRunningSince) / kMillion; }

/// libmanagement's table of VM functions. It loads only if the third, which gives the version, answers; the builtins
/// leave no other in use but for the stock VM's own diagnostics.
extern "C" [[gnu::visibility("default")]] const void* JVM_GetManagement(std::int32_t version) {
  static const std::int32_t agreed_version = version;
  static const auto table = [] {
    std::array<const void*, 64> functions{};
    functions.fill(reinterpret_cast<const void*>(&refuse_native_call));
    functions[2] = reinterpret_cast<const void*>(+[] { return agreed_version; });
    return functions;
  }();
  return table.data();
}

}  // namespace cojvm::vm::jdk
