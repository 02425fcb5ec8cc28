// The queue of hot units, and the thread that compiles them.

#include "base/counters.hpp"
#include "dsm/topology.hpp"
#include "jit/compile_time.hpp"
#include "jit/cpu/compilation.hpp"
#include "jit/thresholds.hpp"
#include "jit/tiered_compiler.hpp"
#include "threads/stack.hpp"
#include "vm/runtime/vm.hpp"

namespace cojvm::jit {
namespace {

using std::chrono::milliseconds;

base::Counter methods_compiled("methods_compiled");

/// What LLVM spends on any method, in bytes of bytecode that take as long.
constexpr std::size_t kOverheadBytes = 40;
/// LLVM takes more than linear time.
constexpr std::size_t kMaxBytesOfFullEffort = 12'000;
constexpr unsigned kMaxVersions = 24;
constexpr std::size_t kStackBytes = std::size_t{2} << 20;
constexpr std::size_t kWipedBytes = 4096;
constexpr milliseconds kShortestPause{1}, kLongestPause{8};

}  // namespace

void TieredCompiler::request(Unit& unit, std::uint64_t heat) {
  unit.heat += heat;
  if (unit.is_queued || unit.is_refused || unit.versions >= kMaxVersions) return;
  if (options_.stress.baseline_only || !start_thread()) return;
  unit.is_queued = true;
  queue_.push_back(&unit);
  pause_ = {};
  queue_changed_.notify_all();
}

// While the system has no thread to give, a unit stays as it is, and asks again when it is next found hot.
bool TieredCompiler::start_thread() {
  const auto body = [this](vm::JavaThread& thread) { serve(thread); };
  is_started_ = is_started_ || vm::try_start_vm_thread("compiler", body, kStackBytes);
  return is_started_;
}

void TieredCompiler::dequeue(Unit& unit) {
  std::erase(queue_, &unit);
  unit.is_queued = false;
  unit.heat = 0;
  // Heat fades, so that what the program has left behind does not hold up what it runs now.
  for (Unit* waiting : queue_) waiting->heat -= waiting->heat / 16;
  queue_changed_.notify_all();
}

void TieredCompiler::install(Code& code) {
  Unit& unit = code.unit;
  unit.code = &code;
  if (unit.loop_header) return;
  store_.state_of(*unit.method).translated_bytes = code.translated_bytes;
  unit.method->code_entry().store(reinterpret_cast<vm::Entry>(code.instructions.data()), std::memory_order_release);
}

void TieredCompiler::wait_if_stressed(vm::JavaThread& thread, Unit& unit) {
  if (!options_.stress.compiles_early() || unit.method->owner->is_jdk) return;
  thread.blocked([&] {
    std::unique_lock lock(mutex_);
    if (unit.is_queued) unit.heat = ~std::uint32_t{0};
    queue_changed_.wait(lock, [&] { return !unit.is_queued; });
  });
}

void TieredCompiler::serve(vm::JavaThread& thread) {
  dsm::use_any_core();
  Pipeline pipeline;
  for (;;) {
    // What the last compilation has left on the stack would keep its class.
    threads::wipe_unused_stack<kWipedBytes>();
    thread.blocked([&] { await_work(); });
    if (!vm::the_vm.is_distributed) {
      compile_hottest(thread, pipeline);
      continue;
    }
    const bool was_busy = work_with_cluster(thread, pipeline);
    const std::lock_guard lock(mutex_);
    pause_ = was_busy ? milliseconds{} : std::clamp(2 * pause_, kShortestPause, kLongestPause);
  }
}

void TieredCompiler::await_work() {
  std::unique_lock lock(mutex_);
  queue_changed_.wait(lock, [&] { return !queue_.empty() || !inquiries_.empty() || store_.has_garbage(); });
  queue_changed_.wait_for(lock, pause_, [&] { return pause_ == milliseconds{}; });
  const std::list<Code> garbage = store_.take_garbage();
  lock.unlock();
  for (const Code& code : garbage) unload(code);
}

// The thread runs when it takes a unit, so that no collection is deciding the fate of that unit's class.
[[gnu::noinline]] void TieredCompiler::compile_hottest(vm::JavaThread& thread, Pipeline& pipeline) {
  std::unique_lock lock(mutex_);
  if (queue_.empty()) return;
  Unit& hottest = *std::ranges::max(queue_, {}, &Unit::urgency);
  lock.unlock();
  compile(thread, pipeline, hottest);
}

bool TieredCompiler::compile(vm::JavaThread& thread, Pipeline& pipeline, Unit& unit) {
  const CompileTimer timer;
  std::unique_lock lock(mutex_);
  ++unit.versions;
  Code& code = store_.begin(unit, *this, unit.wants_full_effort ? Effort::full : Effort::quick);
  lock.unlock();

  code.counts_heat = code.effort == Effort::quick && unit.method->code->bytecode.size() <= kMaxBytesOfFullEffort &&
                     !options_.stress.quick_only;
  const std::optional<std::string> refusal = pipeline.compile(thread, code, failed_);
  if (refusal && !unit.loop_header) baseline_.stop_counting(*unit.method);
  if (!refusal) load(code);
  // Only other nodes have a use for it now.
  if (!vm::the_vm.is_distributed) code.machine_code = {};
  code.until_hot = Thresholds::of(options_, *unit.method).heat_of_byte *
                   static_cast<std::int32_t>(std::min(code.translated_bytes, kMaxBytesOfFullEffort) + kOverheadBytes);
  if (options_.print_compilation) {
    fmt::print(stderr, "{}\n",
               refusal ? fmt::format("not compiled: {} {}", unit.name(), *refusal)
                       : fmt::format("compiled {}: {}, version {}, {} bytecode bytes, {:.1f} ms", unit.name(),
                                     name_of(code.effort), unit.versions, code.translated_bytes, timer.milliseconds()));
  }

  lock.lock();
  store_.finish();
  unit.is_refused = refusal.has_value();
  dequeue(unit);
  if (refusal) return false;
  methods_compiled.add();
  install(code);
  return true;
}

}  // namespace cojvm::jit
