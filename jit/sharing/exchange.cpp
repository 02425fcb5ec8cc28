// The compiler's thread in a cluster.

#include "base/counters.hpp"
#include "jit/compile_time.hpp"
#include "jit/cpu/compilation.hpp"
#include "jit/sharing/parcel.hpp"
#include "jit/tiered_compiler.hpp"
#include "vm/runtime/cluster/calls.hpp"

namespace cojvm::jit {
namespace {

base::Counter methods_received("methods_received");

/// Of the most urgent units.
constexpr std::size_t kMostWishes = 64;

vm::Method& method_of(UnitName name) { return vm::received_class(name.owner).methods.at(name.method_index); }

/// The excerpt of a parallel loop has its method's name, and is this node's own.
bool is_excerpt(const vm::Method& method) { return &method.owner->methods[method.index] != &method; }

std::optional<std::uint32_t> header_of(UnitName name) {
  return name.loop_header != UnitName::kWhole ? std::optional<std::uint32_t>(name.loop_header) : std::nullopt;
}

}  // namespace

void TieredCompiler::inquire(vm::Method& method) {
  const std::lock_guard lock(mutex_);
  if (is_excerpt(method) || !start_thread()) return;
  inquiries_.push_back(&method);
  if (inquiries_.size() == 1) queue_changed_.notify_all();
}

[[gnu::noinline]] bool TieredCompiler::work_with_cluster(vm::JavaThread& thread, Pipeline& pipeline) {
  std::vector<Wish> wishes;
  std::list<vm::ClassPin> pins;
  const auto wish_for = [&](const vm::Method& method, const Unit* unit) {
    if (!method.owner->is_permanent) pins.emplace_back(method.owner->id);
    wishes.push_back(unit != nullptr ? Wish{UnitName::of(method, unit->loop_header), unit->edition, true}
                                     : Wish{UnitName::of(method, std::nullopt)});
  };
  std::unique_lock lock(mutex_);
  std::ranges::sort(queue_, std::greater{}, &Unit::urgency);
  const auto own = std::ranges::find_if(queue_, [](const Unit* unit) { return is_excerpt(*unit->method); });
  if (own != queue_.end()) {
    Unit& unit = **own;
    lock.unlock();
    compile(thread, pipeline, unit);
    return true;
  }
  for (const Unit* unit : std::span(queue_).first(std::min(queue_.size(), kMostWishes))) wish_for(*unit->method, unit);
  for (const vm::Method* method : std::exchange(inquiries_, {})) {
    if (method->compiler_state == nullptr) wish_for(*method, nullptr);
  }
  lock.unlock();
  if (wishes.empty()) return false;

  const std::vector<Advice> all_advice = [&] {
    const CompileTimer timer;
    return consult_ledger(thread, wishes);
  }();
  for (const Advice& advice : all_advice) {
    const UnitName name = wishes.at(advice.wish).unit;
    if (advice.exists) {
      fetch(thread, name, advice);
      continue;
    }
    lock.lock();
    Unit& unit = store_.unit_of(method_of(name), header_of(name));
    lock.unlock();
    std::erase_if(pins, [&](const vm::ClassPin& pin) { return pin.id() != name.owner; });
    const bool has_made_code = compile(thread, pipeline, unit);
    if (has_made_code) unit.edition = advice.edition;
    report_to_ledger(thread, name, has_made_code);
  }
  return !all_advice.empty();
}

void TieredCompiler::fetch(vm::JavaThread& thread, UnitName name, const Advice& advice) {
  const CompileTimer timer;
  const std::uint64_t epoch = vm::unloading_epoch();
  const base::Bytes parcel = vm::ask_node<&hand_out>(thread, advice.holder, name);
  // What it names may have died on the way. A unit that is hot asks again.
  if (vm::unloading_epoch() != epoch) return;

  vm::Method& method = method_of(name);
  std::unique_lock lock(mutex_);
  Unit& unit = store_.unit_of(method, header_of(name));
  unit.edition = advice.edition;
  if (parcel.empty()) return;
  Code& code = store_.begin(unit, *this, Effort::quick);
  lock.unlock();

  const unsigned version = unpack(thread, parcel, code, failed_);
  load(code);
  if (options_.print_compilation) {
    fmt::print(stderr, "received {}: {}, version {}, from node {}, {:.1f} ms\n", unit.name(), name_of(code.effort),
               version, raw(advice.holder), timer.milliseconds());
  }
  lock.lock();
  store_.finish();
  unit.versions = std::max(unit.versions + 1, version);
  // The heat that has earned the full effort still counts.
  if (unit.is_queued && !(unit.wants_full_effort && code.counts_heat)) dequeue(unit);
  methods_received.add();
  install(code);
}

/// Nothing if the code has been dropped meanwhile.
base::Bytes TieredCompiler::hand_out(vm::JavaThread& /*thread*/, UnitName name) {
  const CompileTimer timer;
  auto& self = static_cast<TieredCompiler&>(*vm::the_vm.compiler);
  vm::Method& method = method_of(name);
  std::unique_lock lock(self.mutex_);
  const Unit& unit = self.store_.unit_of(method, header_of(name));
  const Code* code = unit.code;
  const unsigned version = unit.versions;
  lock.unlock();
  return code != nullptr ? pack(*code, version, self.failed_) : base::Bytes{};
}

}  // namespace cojvm::jit
