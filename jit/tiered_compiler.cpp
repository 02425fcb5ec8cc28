// What running code reports, and what comes of that.

#include "jit/tiered_compiler.hpp"

#include <algorithm>

#include "base/counters.hpp"
#include "jit/cpu/runtime_calls.hpp"
#include "jit/thresholds.hpp"
#include "vm/interpreter/interpreter.hpp"
#include "vm/runtime/vm.hpp"

namespace cojvm::jit {
namespace {

base::Counter cold_exits("cold_exits");

/// Roughly, the microseconds that better code would have saved since the last report.
constexpr std::uint64_t kHeatOfCalls = 100;
constexpr std::uint64_t kHeatOfLoops = 100;
constexpr std::uint64_t kHeatOfExits = 50;
constexpr std::uint64_t kHeatOfQuickCode = 25;
/// A loop waits so long for its method's next call, which gets better code without a compilation of the loop's own.
constexpr std::uint64_t kHeatOfLongLoop = 10 * kHeatOfLoops;

/// Each exit from a loop's code costs many iterations in slower code, so few are allowed.
constexpr std::uint32_t kExitsOfLoop = 3;
constexpr std::size_t kStackForLoopEntry = 64 << 10;

bool has_stack_for_loop(const vm::JavaThread& thread, const vm::Method& method) {
  const auto stack = reinterpret_cast<std::uintptr_t>(__builtin_frame_address(0));
  return stack >= thread.stack_limit + kStackForLoopEntry + vm::frame_slots(method) * sizeof(vm::Value);
}

void allow(vm::Method& method, Thresholds::Passes passes) {
  method.calls_until_hot = passes.calls;
  method.loops_until_hot = passes.loops;
}

}  // namespace

void TieredCompiler::prepare(vm::Method& method) { allow(method, Thresholds::of(options_, method).in_interpreter); }

bool TieredCompiler::leave_interpreter(vm::JavaThread& thread, vm::Method& method) {
  const bool is_new = baseline_.provide(thread, method);
  if (!is_new) return false;
  allow(method, Thresholds::of(options_, method).in_baseline);
  if (vm::the_vm.is_distributed) inquire(method);
  return true;
}

void TieredCompiler::method_is_hot(vm::JavaThread& thread, vm::Method& method) {
  method.calls_until_hot = Thresholds::of(options_, method).more.calls;
  if (leave_interpreter(thread, method)) return;
  std::unique_lock lock(mutex_);
  Unit& unit = store_.state_of(method).whole;
  if (unit.code == nullptr) request(unit, kHeatOfCalls);
  lock.unlock();
  wait_if_stressed(thread, unit);
}

vm::OsrEntry TieredCompiler::loop_is_hot(vm::JavaThread& thread, vm::Method& method, std::uint32_t bci,
                                         bool has_operands) {
  const Thresholds& thresholds = Thresholds::of(options_, method);
  method.loops_until_hot = thresholds.more.loops;
  if (leave_interpreter(thread, method)) return nullptr;
  std::unique_lock lock(mutex_);
  MethodState& state = store_.state_of(method);
  Unit& unit = store_.unit_of(method, bci);

  // A method that is called again and again is better served whole: its next call is near.
  const std::int32_t calls = method.calls_until_hot;
  const std::int32_t earlier = std::exchange(state.calls_at_last_loop, calls).value_or(thresholds.in_baseline.calls);
  const bool is_called_again = calls != earlier || has_operands;
  if (is_called_again && state.whole.code == nullptr && !state.whole.is_refused) {
    request(state.whole, kHeatOfLoops);
  } else if (unit.code == nullptr && !has_operands) {
    const bool may_end_soon = unit.versions == 0 && (state.whole.code != nullptr || state.whole.is_queued) &&
                              !options_.stress.compiles_early();
    if (may_end_soon && unit.heat < kHeatOfLongLoop) {
      unit.heat += kHeatOfLoops;
    } else {
      request(unit, kHeatOfLoops);
    }
  }
  lock.unlock();
  if (has_operands) return nullptr;
  wait_if_stressed(thread, unit);

  const Code* code = unit.code;
  if (code == nullptr || !has_stack_for_loop(thread, method)) return nullptr;
  return reinterpret_cast<vm::OsrEntry>(code->instructions.data());
}

vm::BaselineLoop TieredCompiler::baseline_loop(vm::JavaThread& thread, vm::Method& method, std::uint32_t bci,
                                               bool needs_frame) {
  const BaselineCode* code = BaselineTier::code_of(method);
  if (code == nullptr || (needs_frame && !has_stack_for_loop(thread, method))) return {};
  return code->loop_at(bci);
}

void TieredCompiler::expect_yields(vm::Method& method) { failed_.add(method, 0, ExitReason::yielding); }

void TieredCompiler::discard_code(vm::Method& method, const vm::CodeSite& obstacle) {
  const std::lock_guard lock(mutex_);
  store_.discard(method, obstacle);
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
      fmt::print(stderr, "exit from {}: {} at {} @{}\n", unit.name(), kReasons[raw(exit.reason)],
                 frame.method->qualified_name(), frame.bci);
    }
  }

  const std::uint32_t limit = unit.loop_header ? kExitsOfLoop : Thresholds::of(options_, *unit.method).exits_of_method;
  // A failed hoisted check sends a whole loop to the interpreter, so one is enough.
  const bool is_due = ++exit.code->exits_taken % limit == 0 || exit.reason == ExitReason::hoisted_check;
  if (!is_due) return;
  std::unique_lock lock(mutex_);
  if (unit.code != exit.code) return;
  // More surprises may follow, so the next version has to earn the full effort again.
  if (exit.reason != ExitReason::hoisted_check) unit.wants_full_effort = false;
  if (unit.loop_header) {
    unit.code = nullptr;
    return;
  }
  request(unit, kHeatOfExits);
  lock.unlock();
  wait_if_stressed(thread, unit);
}

bool TieredCompiler::quick_code_is_hot(vm::JavaThread& thread, Code& code) {
  code.until_hot = Thresholds::of(options_, *code.unit.method).more_heat;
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
  std::erase_if(inquiries_, [&](const vm::Method* method) { return deaths.include(*method->owner); });
  store_.forget(deaths);
  if (store_.has_garbage()) queue_changed_.notify_all();
}

}  // namespace cojvm::jit
