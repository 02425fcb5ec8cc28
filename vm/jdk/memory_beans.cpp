// The memory pools and collectors of java.lang.management. The heap is one pool, and the loaded classes' files are the
// other. The library keeps the beans, and asks for them only once.

#include "vm/jdk/builtins.hpp"
#include "vm/jdk/management.hpp"
#include "vm/jdk/strings.hpp"
#include "vm/runtime/classes/registry.hpp"
#include "vm/runtime/directory/directory.hpp"

namespace cojvm::vm::jdk {
namespace {

using Long = std::int64_t;

const KnownClass kUsage("java/lang/management/MemoryUsage");
const KnownMethod kNewUsage(kUsage, "<init>", "(JJJJ)V");
const KnownClass kPoolBean("java/lang/management/MemoryPoolMXBean");
const KnownClass kManagerBean("java/lang/management/MemoryManagerMXBean");
const KnownClass kMemory("sun/management/MemoryImpl");
const KnownMethod kPools(kMemory, "getMemoryPools", "()[Ljava/lang/management/MemoryPoolMXBean;");
const KnownMethod kManagers(kMemory, "getMemoryManagers", "()[Ljava/lang/management/MemoryManagerMXBean;");
const KnownClass kPool("sun/management/MemoryPoolImpl");
const KnownMethod kNewPool(kPool, "<init>", "(Ljava/lang/String;ZJJ)V");
const KnownField<bool> kIsHeap(kPool, "isHeap", "Z");
const KnownClass kManager("sun/management/MemoryManagerImpl");
const KnownMethod kNewManager(kManager, "<init>", "(Ljava/lang/String;)V");
const KnownField<Object*> kManagerName(kManager, "name", "Ljava/lang/String;");
const KnownClass kCollector("com/sun/management/internal/GarbageCollectorExtImpl");
const KnownMethod kNewCollector(kCollector, "<init>", "(Ljava/lang/String;)V");
const KnownClass kGcInfo("com/sun/management/GcInfo");
const KnownMethod kNewGcInfo(kGcInfo, "<init>",
                             "(Lcom/sun/management/internal/GcInfoBuilder;JJJ[Ljava/lang/management/MemoryUsage;[Ljava/"
                             "lang/management/MemoryUsage;[Ljava/lang/Object;)V");

constexpr Long kUndefined = -1;
/// By Collector.
constexpr std::array<std::string_view, 2> kCollectorNames{"CoJVM cluster", "CoJVM node"};

std::uint64_t own_used_bytes(JavaThread& /*thread*/) { return the_vm.heap->own_used_bytes(); }

Long class_file_bytes(JavaThread& /*thread*/) {
  std::size_t bytes = 0;
  for_each_class([&](const Class& klass) { bytes += klass.file ? klass.file->bytes.size() : 0; });
  return static_cast<Long>(bytes);
}

Long class_peak(JavaThread& thread) {
  std::atomic<Long>& peak = directory().memory_watch.peak_class_bytes;
  return peak = std::max(peak.load(), class_file_bytes(thread));
}

std::uint64_t heap_peak(JavaThread& /*thread*/, std::uint64_t bytes_now) {
  return directory().collections.peak_bytes(bytes_now);
}

Collection last_of(JavaThread& /*thread*/, Collector collector) { return directory().collections.last(collector); }

Object* class_usage(JavaThread& thread, Long bytes) {
  return kNewUsage.construct(thread, Long{0}, bytes, bytes, kUndefined);
}

Object* usage_now(JavaThread& thread, Object* /*bean*/, bool of_heap) {
  if (!of_heap) return class_usage(thread, ask_first_node<&class_file_bytes>(thread));
  return heap_usage(thread, used_heap_bytes(thread));
}

Object* pool_usage(JavaThread& thread, Object* pool) { return usage_now(thread, pool, kIsHeap(pool)); }

Object* peak_usage(JavaThread& thread, Object* pool) {
  if (!kIsHeap(pool)) return class_usage(thread, ask_first_node<&class_peak>(thread));
  return heap_usage(thread, ask_first_node<&heap_peak>(thread, used_heap_bytes(thread)));
}

void reset_peak(Object* pool) {
  if (kIsHeap(pool)) return directory().collections.reset_peak_bytes();
  directory().memory_watch.peak_class_bytes = 0;
}

/// A node's own collection leaves old garbage, or what other nodes have seen, so it does not count.
Object* usage_after_collection(JavaThread& thread, Object* pool) {
  if (!kIsHeap(pool)) return nullptr;
  return heap_usage(thread, ask_first_node<&last_of>(thread, Collector::cluster).report.bytes_after);
}

/// Metrics libraries know the first name as that of a heap without generations.
Object* new_pools(JavaThread& thread) {
  const std::array pools{kNewPool.construct(thread, new_string(thread, "JavaHeap"), true, Long{0}, Long{0}),
                         kNewPool.construct(thread, new_string(thread, "Class files"), false, kUndefined, kUndefined)};
  return kPoolBean.array_from(thread, pools, std::identity{});
}

/// The collectors, and then the manager of the classes.
Object* new_managers(JavaThread& thread) {
  std::array<Object*, kCollectorNames.size() + 1> managers{};
  for (std::size_t index = 0; index < kCollectorNames.size(); ++index)
    managers[index] = kNewCollector.construct(thread, new_string(thread, kCollectorNames[index]));
  managers.back() = kNewManager.construct(thread, new_string(thread, "Class registry"));
  return kManagerBean.array_from(thread, managers, std::identity{});
}

Object* managers_of_pool(JavaThread& thread, Object* pool) {
  const std::span<ReferenceSlot> all = references_in(kManagers(thread).object());
  return kManagerBean.array_from(thread, kIsHeap(pool) ? all.first(kCollectorNames.size()) : all.last(1),
                                 std::identity{});
}

Object* pools_of_manager(JavaThread& thread, Object* manager) {
  const std::span<ReferenceSlot> all = references_in(kPools(thread).object());
  return kPoolBean.array_from(thread, kCollector.is_instance(manager) ? all.first(1) : all.last(1), std::identity{});
}

Collection last_of_bean(JavaThread& thread, Object* bean) {
  const bool is_of_cluster = to_utf8(kManagerName(bean)) == kCollectorNames[raw(Collector::cluster)];
  return ask_first_node<&last_of>(thread, is_of_cluster ? Collector::cluster : Collector::node);
}

Long collection_milliseconds(JavaThread& thread, Object* bean) {
  return last_of_bean(thread, bean).total_nanoseconds / (std::nano::den / std::milli::den);
}

Object* last_gc_info(JavaThread& thread, Object* builder, Object* bean) {
  const Collection last = last_of_bean(thread, bean);
  return last.number == 0 ? nullptr : new_gc_info(thread, builder, last);
}

Long uptime_at(JavaThread& /*thread*/, Long nano_time) { return uptime_milliseconds(nano_time); }

const Builtins kMemoryBuiltins("sun/management/MemoryImpl",
                               {
                                   {"getMemoryUsage0(Z)Ljava/lang/management/MemoryUsage;", local<usage_now>},
                                   {"getMemoryPools0()[Ljava/lang/management/MemoryPoolMXBean;", local<new_pools>},
                                   {"getMemoryManagers0()[Ljava/lang/management/MemoryManagerMXBean;",
                                    local<new_managers>},
                               });
const Builtins kPoolBuiltins(
    "sun/management/MemoryPoolImpl",
    {
        {"getUsage0()Ljava/lang/management/MemoryUsage;", local<pool_usage>},
        {"getPeakUsage0()Ljava/lang/management/MemoryUsage;", local<peak_usage>},
        {"resetPeakUsage0()V", central<reset_peak>},
        {"getCollectionUsage0()Ljava/lang/management/MemoryUsage;", local<usage_after_collection>},
        {"getMemoryManagers0()[Ljava/lang/management/MemoryManagerMXBean;", local<managers_of_pool>},
    });
const Builtins kManagerBuiltins("sun/management/MemoryManagerImpl",
                                {{"getMemoryPools0()[Ljava/lang/management/MemoryPoolMXBean;",
                                  local<pools_of_manager>}});
const Builtins kCollectorBuiltins(
    "sun/management/GarbageCollectorImpl",
    {
        {"getCollectionCount()J",
         local<[](JavaThread& thread, Object* bean) { return last_of_bean(thread, bean).number; }>},
        {"getCollectionTime()J", local<collection_milliseconds>},
    });
// A GcInfo has no attributes beyond the standard ones.
const Builtins kBuilderBuiltins(
    "com/sun/management/internal/GcInfoBuilder",
    {
        {"getNumGcExtAttributes(Ljava/lang/management/GarbageCollectorMXBean;)I", nothing},
        {"fillGcAttributeInfo(Ljava/lang/management/GarbageCollectorMXBean;I[Ljava/lang/String;[C[Ljava/lang/String;)V",
         nothing},
        {"getLastGcInfo0(Ljava/lang/management/GarbageCollectorMXBean;I[Ljava/lang/Object;[C[Ljava/lang/management/"
         "MemoryUsage;[Ljava/lang/management/MemoryUsage;)Lcom/sun/management/GcInfo;",
         local<last_gc_info>},
    });

}  // namespace

std::uint64_t used_heap_bytes(JavaThread& thread) { return sum_over_nodes<&own_used_bytes>(thread); }

Object* heap_usage(JavaThread& thread, std::uint64_t used_bytes) {
  const auto max = static_cast<Long>(the_vm.heap->max_bytes());
  const Long used = std::min(static_cast<Long>(used_bytes), max);
  const Long committed = std::max(used, static_cast<Long>(the_vm.heap->total_bytes()));
  return kNewUsage.construct(thread, static_cast<Long>(the_vm.options->initial_heap_bytes), used, committed, max);
}

Object* heap_pool_bean(JavaThread& thread) { return references_in(kPools(thread).object()).front(); }

Object* collector_bean(JavaThread& thread, Collector collector) {
  return references_in(kManagers(thread).object())[raw(collector)];
}

Object* new_gc_info(JavaThread& thread, Object* builder, const Collection& collection) {
  const auto usages = [&](std::uint64_t heap_bytes) {
    const std::array by_pool{heap_usage(thread, heap_bytes), usage_now(thread, nullptr, false)};
    return kUsage.array_from(thread, by_pool, std::identity{});
  };
  const heap::CollectionReport& report = collection.report;
  return kNewGcInfo.construct(thread, builder, collection.number, ask_first_node<&uptime_at>(thread, report.began_at),
                              ask_first_node<&uptime_at>(thread, report.ended_at), usages(report.bytes_before),
                              usages(report.bytes_after), kObject.new_array(thread, 0));
}

}  // namespace cojvm::vm::jdk
