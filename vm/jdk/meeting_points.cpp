#include "vm/jdk/meeting_points.hpp"

#include <algorithm>
#include <map>
#include <mutex>

#include "vm/jdk/known.hpp"
#include "vm/jdk/trips.hpp"
#include "vm/model/layout.hpp"
#include "vm/runtime/classes/linker.hpp"
#include "vm/runtime/exceptions.hpp"
#include "vm/runtime/placement/errands.hpp"
#include "vm/runtime/vm.hpp"

namespace cojvm::vm::jdk {
namespace {

using Names = std::vector<std::string_view>;

struct MeetingPoint {
  Names classes;
  Names methods;
  Errand kind = Errand::brief;
};

// A lock is left to its token, which stays for a whole critical section. So is the queue into which a task forks.
const MeetingPoint kMeetingPoints[] = {
    {{"ThreadPoolExecutor", "ForkJoinPool"}, {"runWorker"}, Errand::lasting},
    {{"ThreadPoolExecutor"}, {"execute"}},
    {{"ArrayBlockingQueue", "LinkedBlockingQueue", "PriorityBlockingQueue", "SynchronousQueue"},
     {"put", "offer", "take", "poll"}},
    {{"LinkedBlockingDeque"},
     {"putFirst", "putLast", "offerFirst", "offerLast", "takeFirst", "takeLast", "pollFirst", "pollLast"}},
    {{"Phaser"},
     {"arrive", "arriveAndAwaitAdvance", "arriveAndDeregister", "awaitAdvance", "awaitAdvanceInterruptibly"}},
    {{"CountDownLatch"}, {"await", "countDown"}},
    {{"Semaphore"}, {"acquire", "acquireUninterruptibly", "tryAcquire", "release"}},
};

/// The code of these, and of their nested classes, only passes tasks on. It is part of an errand.
const Names kGoBetweens{"ThreadPoolExecutor",
                        "ScheduledThreadPoolExecutor",
                        "FutureTask",
                        "Executors",
                        "CompletableFuture",
                        "StructuredTaskScope",
                        "StructuredTaskScopeImpl",
                        "ForkJoinTask",
                        "RecursiveTask",
                        "RecursiveAction",
                        "CountedCompleter",
                        "AbstractTask",
                        "AbstractShortCircuitTask",
                        "ForEachOps$ForEachTask"};
/// The abstract methods through which they do so.
const Names kTaskMethods{"run", "call", "get", "apply", "accept", "exec", "compute", "doLeaf", "copyInto"};

std::mutex primitives_mutex;
std::map<const Method*, Method> primitives;

bool is_among(std::string_view name, const Names& names) { return std::ranges::count(names, name) != 0; }

/// Empty unless the class is of the packages for concurrency or for streams.
std::string_view name_in_package(const Class& klass) {
  const std::string_view package = klass.package();
  if (klass.loader != nullptr || (package != "java/util/concurrent" && package != "java/util/stream")) return {};
  return std::string_view(klass.name).substr(package.size() + 1);
}

bool is_go_between(const Class& klass) {
  const std::string_view name = name_in_package(klass);
  return !name.empty() && (is_among(name.substr(0, name.find('$')), kGoBetweens) || is_among(name, kGoBetweens));
}

Value run_primitive(JavaThread& thread, Method& primitive, const Value* arguments) noexcept {
  Method& declared = primitive.owner->methods[primitive.index];
  Method* task = guarded([&] { return &select_method(thread, class_of(arguments[0].object()), declared); });
  if (task == nullptr || leaves_before_task(thread, *task, arguments)) return {};
  if (!thread.itinerary.errands.is_running || is_go_between(*task->owner))
    return task->entry.load(std::memory_order_acquire)(thread, *task, arguments);
  const bool may_fork = declared.name == "compute" || declared.name == "exec";
  return run_task(thread, *task, arguments, may_fork ? TaskLength::unforeseeable : TaskLength::as_usual);
}

}  // namespace

void mark_errands(Class& klass) {
  const std::string_view name = name_in_package(klass);
  if (name.empty() || !moves_threads()) return;
  for (const MeetingPoint& point : kMeetingPoints) {
    if (!is_among(name, point.classes)) continue;
    for (Method& method : klass.methods) {
      if (method.code != nullptr && !method.is_static() && is_among(method.name, point.methods))
        make_errand(method, point.kind);
    }
  }
}

Method& task_callee(const Class& from, Method& method) {
  const bool has_trips = the_vm.is_distributed && has_continuations();
  if (!method.has(flag::kAbstract) || (!moves_threads() && !has_trips)) return method;
  if (!is_go_between(from) && !(has_trips && kThread.is(from))) return method;
  const bool is_function = method.owner->package() == "java/util/function";
  return is_among(method.name, kTaskMethods) && (method.name != "get" || is_function) ? task_primitive(method) : method;
}

Method& task_primitive(Method& declared) {
  const std::lock_guard lock(primitives_mutex);
  const auto [entry, is_new] = primitives.try_emplace(&declared);
  Method& primitive = entry->second;
  if (is_new) {
    describe_method(primitive, {declared.owner, declared.name, declared.descriptor, flag::kPublic | flag::kFinal,
                                declared.index, declared.info});
    primitive.entry = run_primitive;
  }
  return primitive;
}

}  // namespace cojvm::vm::jdk
