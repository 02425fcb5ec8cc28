// Tells JMX listeners of collections and crossed thresholds, on a thread of the first node that starts when first
// needed.

#include "vm/jdk/builtins.hpp"
#include "vm/jdk/management.hpp"
#include "vm/jdk/strings.hpp"
#include "vm/jdk/threads.hpp"

namespace cojvm::vm::jdk {
namespace {

using Long = std::int64_t;
using Kind = heap::CollectionReport::Kind;

constinit const KnownClass kPool("sun/management/MemoryPoolImpl");
constinit const KnownField<Object*> kUsageSensor(kPool, "usageSensor");
constinit const KnownField<Object*> kCollectionSensor(kPool, "gcSensor");
constinit const KnownClass kSensor("sun/management/Sensor");
constinit const KnownMethod kIsOn(kSensor, "isOn");
constinit const KnownMethod kTrigger(kSensor, "trigger", "(ILjava/lang/management/MemoryUsage;)");
constinit const KnownMethod kClear(kSensor, "clear", "()");
constinit const KnownClass kCollector("com/sun/management/internal/GarbageCollectorExtImpl");
constinit const KnownMethod kGetBuilder(kCollector, "getGcInfoBuilder");
constinit const KnownMethod kNotify(kCollector, "createGCNotification");
constinit const KnownClass kManager("sun/management/MemoryManagerImpl");
constinit const KnownField<Object*> kManagerName(kManager, "name");
constinit const KnownClass kEmitter("sun/management/NotificationEmitterSupport");
constinit const KnownMethod kHasListeners(kEmitter, "hasListeners");

/// Between collections, the heap is held against its threshold this often.
constexpr std::chrono::milliseconds kCheckPeriod{50};

// A threshold of zero is off.
std::atomic<std::uint64_t> usage_threshold{0};
std::atomic<std::uint64_t> collection_threshold{0};
std::atomic<bool> is_verbose{false};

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
  hold_against(thread, bytes, usage_threshold, kUsageSensor(heap_pool_bean(thread)), Repeats::no);
}

/// A node that collects alone has only old figures of the others.
void check_thresholds(JavaThread& thread, const heap::CollectionReport& report) {
  if (report.kind == Kind::of_node) return;
  check_usage(thread, report.bytes_before);
  check_usage(thread, report.bytes_after);
  hold_against(thread, report.bytes_after, collection_threshold, kCollectionSensor(heap_pool_bean(thread)),
               Repeats::yes);
}

// The words are the stock VM's, by which dashboards sort collections.
void announce(JavaThread& thread, const Collection& collection) {
  Object* bean = collector_bean(thread, collection.collector());
  if (!kHasListeners(thread, bean).as<bool>()) return;
  const Kind kind = collection.report.kind;
  const Long now = std::chrono::floor<std::chrono::milliseconds>(the_vm.node->wall_time()).count();
  kNotify(thread, bean, now, kManagerName(bean),
          new_string(thread, kind == Kind::of_node ? "end of minor GC" : "end of major GC"),
          new_string(thread, kind == Kind::of_cluster_on_request ? "System.gc()" : "Allocation Failure"),
          new_gc_info(thread, kGetBuilder(thread, bean).object(), collection));
}

void print(const heap::CollectionReport& report) {
  fmt::print(stderr, "cojvm: collected {}: {} MB to {} MB in {:.1f} ms\n",
             report.kind == Kind::of_node ? "one node" : "the heap", report.bytes_before >> 20,
             report.bytes_after >> 20, static_cast<double>(report.ended_at - report.began_at) / 1e6);
}

/// What a listener throws is lost, as on the stock VM.
template <typename Body>
void ignoring_failure(JavaThread& thread, Body body) {
  guarded(body);
  take_exception(thread);
}

/// The heap's usage now is left out if collections came before it: in the wrong order, one crossing would count twice.
std::vector<Collection> check_usage_and_await_collections(JavaThread& thread) {
  if (usage_threshold != 0) {
    const std::uint64_t bytes = used_heap_bytes(thread);
    if (std::vector<Collection> earlier = take_collections({}); !earlier.empty()) return earlier;
    ignoring_failure(thread, [&] { check_usage(thread, bytes); });
  }
  return thread.blocked([] { return take_collections(kCheckPeriod); });
}

[[noreturn]] void send_notifications(JavaThread& thread) {
  for (;;) {
    for (const Collection& collection : check_usage_and_await_collections(thread)) {
      if (is_verbose) thread.blocked([&] { print(collection.report); });
      ignoring_failure(thread, [&] { check_thresholds(thread, collection.report); });
      ignoring_failure(thread, [&] { announce(thread, collection); });
    }
  }
}

void start_notifications(JavaThread& thread) {
  static std::atomic<bool> is_started{false};
  queue_collections();
  if (is_started.exchange(true)) return;
  try {
    start_service_thread(thread, "Notification Thread", send_notifications);
  } catch (const Thrown&) {
    is_started = false;
    throw;
  }
}

template <std::atomic<std::uint64_t>& threshold>
void set_threshold(JavaThread& thread, Object* /*pool*/, Long /*earlier*/, Long bytes) {
  start_notifications(thread);
  threshold = bytes;
}

void set_verbose(JavaThread& thread, Object* /*bean*/, bool is_wanted) {
  if (is_wanted) start_notifications(thread);
  is_verbose = is_wanted;
}

const Builtins kPoolBuiltins("sun/management/MemoryPoolImpl",
                             {
                                 {"setUsageThreshold0", central<set_threshold<usage_threshold>>},
                                 {"setCollectionThreshold0", central<set_threshold<collection_threshold>>},
                                 // The sensors are found in the pool.
                                 {"setPoolUsageSensor", nothing},
                                 {"setPoolCollectionSensor", nothing},
                             });
const Builtins kCollectorBuiltins("com/sun/management/internal/GarbageCollectorExtImpl",
                                  {{"setNotificationEnabled", central<start_notifications>}});
const Builtins kMemoryBuiltins("sun/management/MemoryImpl", {{"setVerboseGC", central<set_verbose>}});
const Builtins kVmBuiltins("sun/management/VMManagementImpl",
                           {{"getVerboseGC", central<[] { return is_verbose.load(); }>}});

}  // namespace
}  // namespace cojvm::vm::jdk
