#include "jit/tiered_compiler.hpp"

#include <algorithm>
#include <chrono>

#include "base/counters.hpp"
#include "dsm/topology.hpp"
#include "jit/cpu/compilation.hpp"
#include "jit/cpu/runtime_calls.hpp"
#include "threads/stack.hpp"

namespace cojvm::jit {
namespace {

base::Counter methods_compiled("methods_compiled");
base::Counter cold_exits("cold_exits");
base::Counter compile_microseconds("compile_microseconds");

/// How much a method runs before it is first reported, and between later reports.
struct Thresholds {
  std::int32_t first_calls, more_calls, first_loops, more_loops;
  std::uint32_t exits_of_method;
};
constexpr Thresholds kUsual{2000, 1000, 30'000, 4000, 100};
constexpr Thresholds kStressed{2, 2, 20, 20, 2};
/// Compiling all that the class library runs while it boots would take half a minute.
constexpr Thresholds kStressedInJdk{200, 100, 2000, 500, 10};

/// Roughly, the microseconds in the interpreter that one report stands for.
constexpr std::uint64_t kHeatOfCalls = 100;
constexpr std::uint64_t kHeatOfLoops = 200;
constexpr std::uint64_t kHeatOfExits = 50;
constexpr std::uint64_t kHeatOfQuickCode = 25;

constexpr std::size_t kBacklogForQuickCode = 6;
/// Calls and iterations in quick code before it is first reported, and between later reports.
constexpr std::int32_t kFirstQuickPasses = 200'000;
constexpr std::int32_t kStressedQuickPasses = 200;
constexpr std::int32_t kMoreQuickPasses = 10'000;

/// Each exit from a loop's code leaves a frame behind if the loop is entered again, so few are allowed.
constexpr std::uint32_t kExitsOfLoop = 3;
constexpr unsigned kMaxVersions = 24;
constexpr std::size_t kStackForLoopEntry = 64 << 10;
constexpr std::size_t kWipedBytes = 1024;

const Thresholds& thresholds(const base::Options& options, const vm::Method& method) {
  if (!options.stress.compile_at_once) return kUsual;
  return method.owner->is_jdk ? kStressedInJdk : kStressed;
}

std::string name_of(const Unit& unit) {
  return unit.method->qualified_name() + (unit.loop_header ? fmt::format(" @{}", *unit.loop_header) : "");
}

}  // namespace

void TieredCompiler::prepare(vm::Method& method) {
  method.calls_until_hot = thresholds(options_, method).first_calls;
  method.loops_until_hot = thresholds(options_, method).first_loops;
}

void TieredCompiler::method_is_hot(vm::JavaThread& thread, vm::Method& method) {
  method.calls_until_hot = thresholds(options_, method).more_calls;
  std::unique_lock lock(mutex_);
  Unit& unit = store_.state_of(method).whole;
  if (unit.code == nullptr) request(unit, kHeatOfCalls);
  lock.unlock();
  wait_if_stressed(thread, unit);
}

vm::OsrEntry TieredCompiler::loop_is_hot(vm::JavaThread& thread, vm::Method& method, std::uint32_t bci) {
  method.loops_until_hot = thresholds(options_, method).more_loops;
  std::unique_lock lock(mutex_);
  MethodState& state = store_.state_of(method);
  Unit& unit = state.loops[bci];
  unit.method = &method;
  unit.loop_header = bci;

  // A method that is called again and again is better served whole: its next call is near.
  const std::int32_t calls = method.calls_until_hot;
  const std::int32_t earlier =
      std::exchange(state.calls_at_last_loop, calls).value_or(thresholds(options_, method).first_calls - 1);
  const bool wants_whole = calls != earlier && state.whole.code == nullptr && !state.whole.is_refused;
  if (wants_whole) request(state.whole, kHeatOfLoops);
  if (!wants_whole && unit.code == nullptr) request(unit, kHeatOfLoops);
  lock.unlock();
  wait_if_stressed(thread, unit);

  const Code* code = unit.code;
  const auto stack = reinterpret_cast<std::uintptr_t>(__builtin_frame_address(0));
  if (code == nullptr || stack < thread.stack_limit + kStackForLoopEntry) return nullptr;
  return reinterpret_cast<vm::OsrEntry>(code->instructions.data());
}

void TieredCompiler::exit_taken(vm::JavaThread& thread, ExitPoint& exit) {
  cold_exits.add();
  if (exit.reason >= ExitReason::error) return;
  Unit& unit = exit.code->unit;
  if (!exit.was_taken.exchange(true)) {
    const ExitPoint::Frame& frame = exit.frames.back();
    failed_.add(*frame.method, frame.bci, exit.reason);
    if (options_.print_compilation) {
      static constexpr std::array kReasons{"unlinked",      "untaken branch", "failed check",  "unexpected class",
                                           "hoisted check", "exception",      "changed target"};
      fmt::print(stderr, "exit from {}: {} at {} @{}\n", name_of(unit), kReasons[raw(exit.reason)],
                 frame.method->qualified_name(), frame.bci);
    }
  }

  const std::uint32_t limit = unit.loop_header ? kExitsOfLoop : thresholds(options_, *unit.method).exits_of_method;
  // A failed hoisted check sends a whole loop to the interpreter, so one is enough.
  const bool is_due = ++exit.code->exits_taken % limit == 0 || exit.reason == ExitReason::hoisted_check;
  if (!is_due) return;
  std::unique_lock lock(mutex_);
  if (unit.code != exit.code) return;
  if (unit.loop_header) {
    unit.code = nullptr;
    return;
  }
  request(unit, kHeatOfExits);
  lock.unlock();
  wait_if_stressed(thread, unit);
}

bool TieredCompiler::quick_code_is_hot(vm::JavaThread& thread, Code& code) {
  code.until_hot = kMoreQuickPasses;
  std::unique_lock lock(mutex_);
  if (code.unit.code != &code) return true;
  code.unit.wants_full_effort = true;
  request(code.unit, kHeatOfQuickCode);
  lock.unlock();
  wait_if_stressed(thread, code.unit);
  return false;
}

void TieredCompiler::visit_weak_roots(const heap::ObjectVisitor& visit) {
  const std::lock_guard lock(mutex_);
  store_.visit_weak_roots(visit);
}

void TieredCompiler::visit_roots_in_use(const heap::NativePointers& pointers, const heap::ObjectVisitor& visit) {
  const std::lock_guard lock(mutex_);
  store_.visit_roots_in_use(pointers, visit);
}

void TieredCompiler::forget(const vm::Deaths& deaths) {
  if (!deaths.classes().empty()) {
    failed_.forget(deaths);
    runtime::forget_cached_classes(deaths);
  }
  const std::lock_guard lock(mutex_);
  std::erase_if(queue_, [&](const Unit* unit) { return deaths.include(*unit->method->owner); });
  store_.forget(deaths);
  if (store_.has_garbage()) queue_changed_.notify_all();
}

void TieredCompiler::request(Unit& unit, std::uint64_t heat) {
  unit.heat += heat;
  if (unit.is_queued || unit.is_refused || unit.versions >= kMaxVersions) return;
  // While the system has no thread to give, the unit stays as it is, and asks again when it is next found hot.
  const auto body = [this](vm::JavaThread& thread) { serve(thread); };
  is_started_ = is_started_ || vm::try_start_vm_thread("compiler", body, std::size_t{2} << 20);
  if (!is_started_) return;
  unit.is_queued = true;
  queue_.push_back(&unit);
  queue_changed_.notify_all();
}

void TieredCompiler::wait_if_stressed(vm::JavaThread& thread, Unit& unit) {
  if (!options_.stress.compile_at_once || unit.method->owner->is_jdk) return;
  thread.blocked([&] {
    std::unique_lock lock(mutex_);
    if (unit.is_queued) unit.heat = ~std::uint32_t{0};
    queue_changed_.wait(lock, [&] { return !unit.is_queued; });
  });
}

Code& TieredCompiler::take_hottest() {
  const auto hottest = std::ranges::max_element(queue_, {}, &Unit::heat);
  Unit& unit = **hottest;
  queue_.erase(hottest);
  // Heat fades, so that what the program has left behind does not hold up what it runs now.
  for (Unit* waiting : queue_) waiting->heat -= waiting->heat / 16;
  ++unit.versions;
  // Under stress, every method starts with quick code, and soon leaves it.
  const bool is_stressed = options_.stress.compile_at_once;
  const bool is_behind = queue_.size() >= kBacklogForQuickCode || is_stressed;
  unit.wants_full_effort |= unit.loop_header.has_value() || (unit.code == nullptr && !is_behind);
  return store_.begin(unit, *this, unit.wants_full_effort ? Effort::full : Effort::quick,
                      is_stressed ? kStressedQuickPasses : kFirstQuickPasses);
}

void TieredCompiler::serve(vm::JavaThread& thread) {
  dsm::use_any_core();
  const auto pipeline = thread.blocked([] { return std::make_unique<Pipeline>(); });
  for (;;) {
    // What the last compilation has left on the stack would keep its class.
    threads::wipe_unused_stack<kWipedBytes>();
    thread.blocked([&] { await_work(*pipeline); });
    compile_hottest(thread, *pipeline);
  }
}

void TieredCompiler::await_work(Pipeline& pipeline) {
  std::unique_lock lock(mutex_);
  queue_changed_.wait(lock, [&] { return !queue_.empty() || store_.has_garbage(); });
  const std::list<Code> garbage = store_.take_garbage();
  lock.unlock();
  for (const Code& code : garbage) pipeline.unload(code);
}

// The thread runs when it takes a unit, so that no collection is deciding the fate of that unit's class.
[[gnu::noinline]] void TieredCompiler::compile_hottest(vm::JavaThread& thread, Pipeline& pipeline) {
  std::unique_lock lock(mutex_);
  if (queue_.empty()) return;
  Code& code = take_hottest();
  lock.unlock();

  const auto start = std::chrono::steady_clock::now();
  Unit& unit = code.unit;
  const std::optional<std::string> refusal = pipeline.compile(thread, code, failed_);
  const std::chrono::duration<double, std::micro> time = std::chrono::steady_clock::now() - start;
  compile_microseconds.add(static_cast<std::uint64_t>(time.count()));
  if (options_.print_compilation) {
    fmt::print(stderr, "{}\n",
               refusal ? fmt::format("not compiled: {} {}", name_of(unit), *refusal)
                       : fmt::format("compiled {}: {}, version {}, {} bytecode bytes, {:.1f} ms", name_of(unit),
                                     code.effort == Effort::quick ? "quick" : "full", unit.versions,
                                     code.translated_bytes, time.count() / 1000));
  }

  lock.lock();
  store_.finish();
  unit.is_refused = refusal.has_value();
  unit.is_queued = false;
  unit.heat = 0;
  queue_changed_.notify_all();
  if (refusal) return;
  methods_compiled.add();
  unit.code = &code;
  if (unit.loop_header) return;
  if (code.effort == Effort::full) store_.state_of(*unit.method).translated_bytes = code.translated_bytes;
  unit.method->entry.store(reinterpret_cast<vm::Entry>(code.instructions.data()), std::memory_order_release);
}

}  // namespace cojvm::jit
