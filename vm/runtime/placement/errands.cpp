#include "vm/runtime/placement/errands.hpp"

#include "base/counters.hpp"
#include "dsm/topology.hpp"
#include "vm/runtime/cluster/calls.hpp"
#include "vm/runtime/library.hpp"
#include "vm/runtime/placement/travel.hpp"

namespace cojvm::vm {
namespace {

// Times are in nanoseconds.
/// A shorter task is not worth its round trip.
constexpr std::int64_t kShortTask = 100'000;
/// One slow run must not outweigh many short ones.
constexpr std::int64_t kLongestCountedTask = 4 * kShortTask;
/// A carrier on an errand may displace those that compute, but not for longer than this.
constexpr std::int64_t kLongestPrecedence = 1'000'000;
/// Errands that follow each other so closely are better served by tokens, which stay for many uses.
constexpr std::int64_t kQuickSuccession = 20'000;
constexpr std::uint32_t kMostQuickInARow = 32;
constexpr std::int64_t kPauseAfterQuickErrands = 100'000'000;

/// A task keeps to its node for so many times the length of the carrier's last one, within these bounds.
constexpr std::int64_t kStayPerLastTask = 4, kShortestStay = 200'000'000, kLongestStay = 1'500'000'000;

base::Counter errands_run("errands");
base::Counter tasks_received("tasks_received");

std::int64_t now() { return base::read_clock(CLOCK_MONOTONIC); }

enum class Purpose : std::uint8_t { errand, task };
enum class Outcome : std::uint8_t { returned, thrown, refused };

struct Summons {
  Belongings belongings;
  Object* thread_object;
  NodeId sender;
  /// Where the thread belongs.
  NodeId destination;
  Purpose purpose;
  base::Filler<3> filler;
};

struct Report {
  Belongings belongings;
  Value result;
  std::int64_t nanoseconds;
  Outcome outcome;
  base::Filler<7> filler;
};

/// Begins an errand on this carrier, or suspends it for a task.
class ScopedErrand {
 public:
  ScopedErrand(Itinerary& itinerary, bool is_running) : itinerary_(itinerary) { set(is_running); }
  ~ScopedErrand() { set(!itinerary_.errands.is_running); }
  ScopedErrand(const ScopedErrand&) = delete;
  ScopedErrand& operator=(const ScopedErrand&) = delete;

 private:
  void set(bool is_running) {
    itinerary_.errands.is_running = is_running;
    itinerary_.pins += is_running ? 1 : -1;
  }

  Itinerary& itinerary_;
};

Value call(JavaThread& thread, Method& method, const Value* arguments) noexcept {
  return method.entry.load(std::memory_order_acquire)(thread, method, arguments);
}

thread_local std::int64_t last_task_length = 0, stays_until = 0;

Value call_task(JavaThread& thread, Method& task, const Value* arguments) noexcept {
  const std::int64_t start = now();
  const std::int64_t stay = std::clamp(kStayPerLastTask * last_task_length, kShortestStay, kLongestStay);
  const std::int64_t outer_stays_until = std::exchange(stays_until, start + stay);
  const Value result = call(thread, task, arguments);
  stays_until = outer_stays_until;
  last_task_length = now() - start;
  return result;
}

Value call_unwrapped(JavaThread& thread, Method& method, const Value* arguments) noexcept {
  return method.wrapped_entry.load(std::memory_order_acquire)(thread, method, arguments);
}

Value run_errand_here(JavaThread& thread, Method& method, const Value* arguments) noexcept {
  const ScopedErrand errand(thread.itinerary, true);
  return call_unwrapped(thread, method, arguments);
}

// The second border keeps the callee from taking itself for an activation that has moved here.
[[gnu::noinline]] Value run_guest(JavaThread& thread, Entry entry, Method& method, const Value* arguments,
                                  std::span<const CodeSite> callers) {
  __builtin_unwind_init();  // Spills the callers' registers above the borders.
  const Arrival arrival(thread, callers);
  const Border border(thread, Border::Kind::into_java);
  return entry(thread, method, arguments);
}

void receive_guest(JavaThread& thread, const Summons& summons, base::WireReader& in, Report& report, Letter& reply) {
  if (std::exchange(thread.thread_object, summons.thread_object) == nullptr) {
    thread.itinerary.adopt(summons.destination);
    the_vm.library->thread_arrived(thread);
  }
  Method& method = *wire::Codec<Method*>::get(in);
  const auto arguments = in.get_all<Value>();  // The sender keeps them alive.
  COJVM_CHECK(arguments.size() == method.argument_slots, "a call of {} has {} slots", method.name, arguments.size());
  const std::vector<CodeSite> callers = unpack_activations(in.get_all<PackedLocation>());
  const bool is_errand = summons.purpose == Purpose::errand;
  (is_errand ? errands_run : tasks_received).add();
  dsm::set_duty(is_errand ? dsm::Duty::serving : dsm::Duty::computing);
  const std::int64_t start = thread.itinerary.errands.last_return = now();
  report.result = run_guest(thread, is_errand ? run_errand_here : call_task, method, arguments.data(), callers);
  report.nanoseconds = now() - start;
  reply.object = take_exception(thread);
  report.outcome = reply.object != nullptr ? Outcome::thrown : Outcome::returned;
  if (report.outcome == Outcome::thrown || method.result_type == BasicType::void_) report.result = {};
  if (report.outcome == Outcome::returned && method.result_type == BasicType::reference)
    reply.object = report.result.object();
}

void serve_summons(JavaThread& thread, base::WireReader& in, Letter& reply) {
  const auto summons = in.get<Summons>();
  settle(thread, summons.belongings);
  Report report{.outcome = Outcome::refused};
  if (thread.itinerary.pins == 0) receive_guest(thread, summons, in, report, reply);  // Else it is a standby.
  report.belongings = depart(thread, summons.sender);
  reply.bytes = base::WireWriter().put(report).take();
}

const ServiceId kSummonsService = register_service(&serve_summons);

Report send_and_wait(JavaThread& thread, NodeId node, Purpose purpose, Method& method, const Value* arguments) {
  const auto callers = list_activations(thread);
  if (!callers) return {.outcome = Outcome::refused};
  const std::int64_t start = now();
  base::WireWriter out;
  out.put(Summons{depart(thread, node), thread.thread_object, the_vm.node->self(), thread.itinerary.destination(),
                  purpose});
  wire::Codec<Method*>::put(out, &method);
  out.put_all<Value>({arguments, method.argument_slots}).put_all<PackedLocation>(*callers);
  const Address address{.node = node, .subject = purpose == Purpose::task ? arguments[0].object() : nullptr};
  const Letter reply = exchange_letters(thread, address, kSummonsService, out.view());
  COJVM_CHECK(reply.exception == nullptr, "node {} failed to run {}", raw(node), method.name);
  const auto report = base::WireReader(reply.bytes).get<Report>();
  if (report.outcome == Outcome::thrown) thread.pending_exception = reply.object;
  settle(thread, report.belongings);
  thread.itinerary.errands.last_return = now();
  thread.overheads.delay +=
      std::max<std::int64_t>(thread.itinerary.errands.last_return - start - report.nanoseconds, 0);
  return report;
}

Report run_on(JavaThread& thread, NodeId node, Purpose purpose, Method& method, const Value* arguments) noexcept {
  Report report{};
  leave_java(thread, {arguments, method.argument_slots}, [&] {
    report = send_and_wait(thread, node, purpose, method, arguments);
    return Value{};
  });
  return report;
}

bool may_start_errand(const JavaThread& thread) {
  const bool is_movable = thread.itinerary.is_movable || birthplace_of(thread.id) != the_vm.node->self();
  return is_movable && thread.itinerary.pins == 0 && thread.monitors_held == 0;
}

[[gnu::noinline]] Value go_on_errand(JavaThread& thread, Method& method, const Value* arguments) noexcept {
  Itinerary::Errands& errands = thread.itinerary.errands;
  if (!may_start_errand(thread) || base::read_clock(CLOCK_MONOTONIC_COARSE) < errands.paused_until)
    return call_unwrapped(thread, method, arguments);
  const std::int64_t since_last = now() - errands.last_return;
  const Report report = run_on(thread, the_vm.node->owner_of(arguments[0].bits), Purpose::errand, method, arguments);
  if (report.outcome == Outcome::refused) return call_unwrapped(thread, method, arguments);
  errands.quick_in_a_row = since_last + report.nanoseconds < kQuickSuccession ? errands.quick_in_a_row + 1 : 0;
  if (errands.quick_in_a_row == kMostQuickInARow) {
    errands.quick_in_a_row = 0;
    errands.paused_until = errands.last_return + kPauseAfterQuickErrands;
  }
  return report.result;
}

Value enter_brief_errand(JavaThread& thread, Method& method, const Value* arguments) noexcept {
  if (!the_vm.node->own_slice().contains(arguments[0].bits)) return go_on_errand(thread, method, arguments);
  return call_unwrapped(thread, method, arguments);
}

Value enter_lasting_errand(JavaThread& thread, Method& method, const Value* arguments) noexcept {
  if (!the_vm.node->own_slice().contains(arguments[0].bits)) return go_on_errand(thread, method, arguments);
  return (may_start_errand(thread) ? run_errand_here : call_unwrapped)(thread, method, arguments);
}

// Threads may race here, which loses a sample.
void note_duration(Method& task, std::int64_t nanoseconds) {
  const std::int64_t sample = std::clamp<std::int64_t>(nanoseconds, 1, kLongestCountedTask);
  const std::int64_t usual = task.usual_nanoseconds.load(std::memory_order_relaxed);
  task.usual_nanoseconds.store(usual == 0 ? sample : (3 * usual + sample) / 4, std::memory_order_relaxed);
}

// If it turns out long after all, it moves as any loop does.
Value run_short_task(JavaThread& thread, Method& task, const Value* arguments) noexcept {
  const std::int64_t start = now();
  if (start - thread.itinerary.errands.last_return > kLongestPrecedence) dsm::set_duty(dsm::Duty::computing);
  const Value result = call(thread, task, arguments);
  note_duration(task, now() - start);
  return result;
}

Value run_task_here(JavaThread& thread, Method& task, const Value* arguments) noexcept {
  dsm::set_duty(dsm::Duty::computing);
  return call_task(thread, task, arguments);
}

}  // namespace

bool may_task_end_soon() { return now() < stays_until && !the_vm.options->stress.move_threads; }

void make_errand(Method& method, Errand kind) {
  method.wrapped_entry = method.entry.exchange(kind == Errand::brief ? enter_brief_errand : enter_lasting_errand);
  method.inlining = Inlining::never;
}

bool start_elsewhere(JavaThread& thread, NodeId node, Method& run, const Value* arguments) noexcept {
  thread.itinerary.adopt(node);
  dsm::set_duty(dsm::Duty::serving);
  const Outcome outcome = run_on(thread, node, Purpose::task, run, arguments).outcome;
  dsm::set_duty(dsm::Duty::computing);
  return outcome != Outcome::refused;
}

Value run_task(JavaThread& thread, Method& task, const Value* arguments, TaskLength length) noexcept {
  Itinerary& itinerary = thread.itinerary;
  if (itinerary.pins != 1 || thread.monitors_held != 0) return run_task_here(thread, task, arguments);
  const ScopedErrand suspended(itinerary, false);
  const NodeId destination = itinerary.destination();
  if (destination == the_vm.node->self()) return run_task_here(thread, task, arguments);
  const std::int64_t usual = task.usual_nanoseconds.load(std::memory_order_relaxed);
  if (length == TaskLength::as_usual && usual != 0 && usual < kShortTask)
    return run_short_task(thread, task, arguments);

  dsm::set_duty(dsm::Duty::serving);
  const Report report = run_on(thread, destination, Purpose::task, task, arguments);
  if (report.outcome == Outcome::refused) return run_task_here(thread, task, arguments);
  note_duration(task, report.nanoseconds);
  return report.result;
}

}  // namespace cojvm::vm
