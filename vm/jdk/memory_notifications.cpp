// Tells JMX listeners of collections and crossed thresholds, on a thread of the first node that starts when first
// needed.

#include "vm/jdk/builtins.hpp"
#include "vm/jdk/management.hpp"
#include "vm/jdk/strings.hpp"
#include "vm/jdk/threads.hpp"
#include "vm/runtime/directory/directory.hpp"

namespace cojvm::vm::jdk {
namespace {

using Long = std::int64_t;
using Kind = heap::CollectionReport::Kind;

const KnownClass kPool("sun/management/MemoryPoolImpl");
const KnownField<Object*> kUsageSensor(kPool, "usageSensor", "Lsun/management/Sensor;");
const KnownField<Object*> kCollectionSensor(kPool, "gcSensor", "Lsun/management/Sensor;");
const KnownClass kSensor("sun/management/Sensor");
const KnownMethod kIsOn(kSensor, "isOn", "()Z");
const KnownMethod kTrigger(kSensor, "trigger", "(ILjava/lang/management/MemoryUsage;)V");
const KnownMethod kClear(kSensor, "clear", "()V");
const KnownClass kCollector("com/sun/management/internal/GarbageCollectorExtImpl");
const KnownMethod kGetBuilder(kCollector, "getGcInfoBuilder", "()Lcom/sun/management/internal/GcInfoBuilder;");
const KnownMethod kNotify(kCollector, "createGCNotification",
                          "(JLjava/lang/String;Ljava/lang/String;Ljava/lang/String;Lcom/sun/management/GcInfo;)V");
const KnownClass kManager("sun/management/MemoryManagerImpl");
const KnownField<Object*> kManagerName(kManager, "name", "Ljava/lang/String;");
const KnownClass kEmitter("sun/management/NotificationEmitterSupport");
const KnownMethod kHasListeners(kEmitter, "hasListeners", "()Z");

/// Between collections, the heap is held against its threshold this often.
constexpr std::chrono::milliseconds kCheckPeriod{50};

MemoryWatch& watch() { return directory().memory_watch; }

/// Staying above the usage threshold is one event, but each collection that ends above its threshold is a new one.
enum class Repeats : std::uint8_t { no, yes };

void hold_against(JavaThread& thread, std::uint64_t bytes, std::uint64_t threshold, Object* sensor, Repeats repeats) {
  const bool is_on = kIsOn(thread, sensor).as<bool>();
  if (threshold == 0 || bytes < threshold) {
    if (is_on) kClear(thread, sensor);
  } else if (!is_on || repeats == Repeats::yes) {
    kTrigger(thread, sensor, 1, heap_usage(thread, bytes));
  }
}

void check_usage(JavaThread& thread, std::uint64_t bytes) {
  hold_against(thread, bytes, watch().usage_threshold, kUsageSensor(heap_pool_bean(thread)), Repeats::no);
}

/// Other collections leave garbage, and go by old figures of the other nodes.
void check_thresholds(JavaThread& thread, const heap::CollectionReport& report) {
  if (!report.is_of_whole_heap()) return;
  check_usage(thread, report.bytes_before);
  check_usage(thread, report.bytes_after);
  hold_against(thread, report.bytes_after, watch().collection_threshold, kCollectionSensor(heap_pool_bean(thread)),
               Repeats::yes);
}

// The words are the stock VM's, by which dashboards sort collections.
void announce(JavaThread& thread, const Collection& collection) {
  Object* bean = collector_bean(thread, collection.collector());
  if (!kHasListeners(thread, bean).as<bool>()) return;
  const Kind kind = collection.report.kind;
  const Long now = std::chrono::floor<std::chrono::milliseconds>(the_vm.node->wall_time()).count();
  kNotify(thread, bean, now, kManagerName(bean),
          new_string(thread, collection.report.is_of_whole_heap() ? "end of major GC" : "end of minor GC"),
          new_string(thread, kind == Kind::of_cluster_on_request ? "System.gc()" : "Allocation Failure"),
          new_gc_info(thread, kGetBuilder(thread, bean).object(), collection));
}

void print(const heap::CollectionReport& report) {
  const char* part = report.kind == Kind::of_node ? "one node" : "young objects";
  fmt::print(stderr, "cojvm: collected {}: {} MB to {} MB in {:.1f} ms\n",
             report.is_of_whole_heap() ? "the heap" : part, report.bytes_before >> 20, report.bytes_after >> 20,
             static_cast<double>(report.ended_at - report.began_at) / 1e6);
}

/// What a listener throws is lost, as on the stock VM.
template <typename Body>
void ignoring_failure(JavaThread& thread, Body body) {
  guarded(body);
  take_exception(thread);
}

/// The heap's usage now is left out if collections came before it: in the wrong order, one crossing would count twice.
std::vector<Collection> check_usage_and_await_collections(JavaThread& thread) {
  if (watch().usage_threshold != 0) {
    const std::uint64_t bytes = used_heap_bytes(thread);
    if (std::vector<Collection> earlier = directory().collections.take({}); !earlier.empty()) return earlier;
    ignoring_failure(thread, [&] { check_usage(thread, bytes); });
  }
  return thread.blocked([] { return directory().collections.take(kCheckPeriod); });
}

[[noreturn]] void send_notifications(JavaThread& thread) {
  for (;;) {
    for (const Collection& collection : check_usage_and_await_collections(thread)) {
      if (watch().is_verbose) thread.blocked([&] { print(collection.report); });
      ignoring_failure(thread, [&] { check_thresholds(thread, collection.report); });
      ignoring_failure(thread, [&] { announce(thread, collection); });
    }
  }
}

void start_notifications(JavaThread& thread) {
  directory().collections.start_queueing();
  if (watch().has_notifier.exchange(true)) return;
  try {
    start_service_thread(thread, "Notification Thread", send_notifications);
  } catch (const Thrown&) {
    watch().has_notifier = false;
    throw;
  }
}

template <std::atomic<std::uint64_t> MemoryWatch::* kThreshold>
void set_threshold(JavaThread& thread, Object* /*pool*/, Long /*earlier*/, Long bytes) {
  start_notifications(thread);
  watch().*kThreshold = bytes;
}

void set_verbose(JavaThread& thread, Object* /*bean*/, bool is_wanted) {
  if (is_wanted) start_notifications(thread);
  watch().is_verbose = is_wanted;
}

const Builtins kPoolBuiltins("sun/management/MemoryPoolImpl",
                             {
                                 {"setUsageThreshold0(JJ)V", central<set_threshold<&MemoryWatch::usage_threshold>>},
                                 {"setCollectionThreshold0(JJ)V",
                                  central<set_threshold<&MemoryWatch::collection_threshold>>},
                                 // The sensors are found in the pool.
                                 {"setPoolUsageSensor(Lsun/management/Sensor;)V", nothing},
                                 {"setPoolCollectionSensor(Lsun/management/Sensor;)V", nothing},
                             });
const Builtins kCollectorBuiltins("com/sun/management/internal/GarbageCollectorExtImpl",
                                  {{"setNotificationEnabled(Lcom/sun/management/GarbageCollectorMXBean;Z)V",
                                    central<start_notifications>}});
const Builtins kMemoryBuiltins("sun/management/MemoryImpl", {{"setVerboseGC(Z)V", central<set_verbose>}});
const Builtins kVmBuiltins("sun/management/VMManagementImpl",
                           {{"getVerboseGC()Z", central<[] { return watch().is_verbose.load(); }>}});

}  // namespace
void print_collections(JavaThread& thread) { set_verbose(thread, nullptr, true); }

}  // namespace cojvm::vm::jdk
