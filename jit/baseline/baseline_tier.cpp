#include "jit/baseline/baseline_tier.hpp"

#include "base/counters.hpp"
#include "jit/compile_time.hpp"
#include "vm/interpreter/interpreter.hpp"

namespace cojvm::jit {
namespace {

base::Counter baseline_compilations("baseline_compilations");

/// The first version's. Each later one waits twice as long.
constexpr std::int32_t kDetoursUntilOutdated = 100;
constexpr std::int32_t kStressedDetours = 1;
constexpr unsigned kMostDoublings = 20;
constexpr std::size_t kStackForCompiling = 32 << 10;

bool has_stack_to_spare(const vm::JavaThread& thread) {
  return reinterpret_cast<std::uintptr_t>(__builtin_frame_address(0)) >= thread.stack_limit + kStackForCompiling;
}

}  // namespace

bool BaselineTier::provide(vm::JavaThread& thread, vm::Method& method) {
  const bool is_new = code_of(method) == nullptr;
  if (is_new && has_stack_to_spare(thread)) replace(method, nullptr, true);
  const BaselineCode* code = code_of(method);
  if (code == nullptr || code->instructions.empty()) return false;
  vm::Entry interpreter = vm::interpret;
  if (method.code_entry().load(std::memory_order_relaxed) == interpreter)
    method.code_entry().compare_exchange_strong(interpreter, code->entry());
  return is_new;
}

void BaselineTier::stop_counting(vm::Method& method) {
  if (BaselineCode* code = code_of(method); code != nullptr && code->counts) replace(method, code, false);
}

void BaselineTier::baseline_is_outdated(vm::JavaThread& thread, BaselineCode& code) {
  if (!has_stack_to_spare(thread)) return;
  code.until_outdated = INT32_MAX;
  if (code_of(code.method) == &code) replace(code.method, &code, code.counts);
}

// Code that could not be made stays on record, without instructions, so that nobody tries again.
void BaselineTier::replace(vm::Method& method, BaselineCode* earlier, bool counts) {
  const CompileTimer timer;
  std::list<BaselineCode> made;
  BaselineCode& code = made.emplace_back(method, static_cast<BaselineObserver&>(*this));
  code.version = earlier != nullptr ? earlier->version + 1 : 1;
  code.counts = counts;
  code.until_outdated = (options_.stress.compiles_early() ? kStressedDetours : kDetoursUntilOutdated)
                        << std::min(code.version - 1, kMostDoublings);
  const bool is_made = generate(code);

  const std::lock_guard lock(mutex_);
  if (code_of(method) != earlier) return;
  all_.splice(all_.end(), made);
  method.baseline_code.store(&code, std::memory_order_release);
  if (!is_made) return;
  baseline_compilations.add();
  if (vm::Entry outdated = earlier != nullptr ? earlier->entry() : nullptr)
    method.code_entry().compare_exchange_strong(outdated, code.entry());
  if (options_.print_compilation) {
    fmt::print(stderr, "compiled {}: baseline, version {}, {} bytecode bytes, {:.3f} ms\n", method.qualified_name(),
               code.version, method.code->bytecode.size(), timer.milliseconds());
  }
}

void BaselineTier::forget(const vm::Deaths& deaths) {
  if (deaths.classes().empty()) return;
  const std::lock_guard lock(mutex_);
  all_.remove_if([&](const BaselineCode& code) { return deaths.include(*code.method.owner); });
}

}  // namespace cojvm::jit
