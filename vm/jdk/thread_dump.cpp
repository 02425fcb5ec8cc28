#include "vm/jdk/thread_dump.hpp"

#include "vm/diagnosis/source_lines.hpp"
#include "vm/jdk/hold_ups.hpp"
#include "vm/jdk/mirrors.hpp"
#include "vm/jdk/stack_traces.hpp"
#include "vm/jdk/strings.hpp"
#include "vm/runtime/classes/unloading.hpp"
#include "vm/runtime/cluster/calls.hpp"
#include "vm/runtime/cluster/whereabouts.hpp"

namespace cojvm::vm::jdk {
namespace {

const KnownField<Object*> kName(kThread, "name", "Ljava/lang/String;");

std::string_view state_name(ThreadStatus status) {
  switch (status) {
    case ThreadStatus::unstarted:
      return "NEW";
    case ThreadStatus::runnable:
      return "RUNNABLE";
    case ThreadStatus::blocked:
      return "BLOCKED";
    case ThreadStatus::waiting:
    case ThreadStatus::parked:
      return "WAITING";
    case ThreadStatus::sleeping:
    case ThreadStatus::waiting_timed:
    case ThreadStatus::parked_timed:
      return "TIMED_WAITING";
    case ThreadStatus::terminated:
      break;
  }
  return "TERMINATED";
}

std::string title_of(JavaThread& thread, Object* target) {
  const NodeId node = locate(thread, id_of_thread(target));
  return fmt::format("\"{}\" on node {}", to_standard_utf8(kName(target)), raw(node));
}

std::string describe_lock(Object* lock) {
  const std::string what =
      kClass.is_instance(lock) ? "class " + class_of_mirror(lock).java_name() : "a " + class_of(lock).java_name();
  return fmt::format("<{}> ({})", static_cast<void*>(lock), what);
}

std::string describe_hold_up(JavaThread& thread, const HoldUp& hold_up) {
  if (hold_up.awaited_class != nullptr) {
    return fmt::format("\t- waiting for class {} to be initialised by {}\n", hold_up.awaited_class->java_name(),
                       title_of(thread, hold_up.owner));
  }
  if (hold_up.lock == nullptr) return {};
  const std::string_view verb = is_parked(hold_up.status)                 ? "parked on"
                                : hold_up.status == ThreadStatus::blocked ? "waiting to lock"
                                                                          : "waiting on";
  return fmt::format("\t- {} {}{}\n", verb, describe_lock(hold_up.lock),
                     hold_up.owner != nullptr ? ", held by " + title_of(thread, hold_up.owner) : "");
}

std::string describe_thread(JavaThread& thread, Object* target) {
  const ThreadId id = id_of_thread(target);
  if (id == ThreadId{}) return {};
  const HoldUp hold_up = what_holds_up(thread, target);
  std::string text = fmt::format("\n{}{}: {}\n{}", title_of(thread, target), is_daemon(target) ? ", daemon" : "",
                                 state_name(hold_up.status), describe_hold_up(thread, hold_up));
  const ClassPin all_classes;
  for (const PackedLocation location : stack_of_thread(thread, id)) {
    if (!location.method().is_hidden_frame) text += fmt::format("\tat {}\n", describe(location));
  }
  return text;
}

bool has_no_time_limit(const HoldUp& hold_up) {
  return hold_up.status == ThreadStatus::blocked || hold_up.status == ThreadStatus::parked ||
         hold_up.awaited_class != nullptr;
}

}  // namespace

void print_thread_dump(JavaThread& thread) try {
  Object* threads = all_threads(thread);
  // First, so that none of them is shown on its way into the deadlock.
  const std::vector<Object*> deadlocked = deadlocked_among(thread, threads, has_no_time_limit);
  std::string text = fmt::format("CoJVM thread dump, {} node(s):\n", the_vm.node->node_count());
  for (Object* target : references_in(threads)) text += describe_thread(thread, target);
  std::string_view heading = "\nDeadlocked:\n";
  for (Object* target : deadlocked) {
    text += fmt::format("{}\t{}\n", std::exchange(heading, {}), title_of(thread, target));
  }
  wire::keep_alive(threads);
  thread.blocked([&] { fmt::print(stderr, "{}\nEnd of the thread dump.\n", text); });
} catch (const Thrown&) {
  fmt::print(stderr, "cojvm: no thread dump: {}\n", class_of(take_exception(thread)).java_name());
}

}  // namespace cojvm::vm::jdk
