#include "vm/interpreter/resume_points.hpp"

#include "vm/classfile/frame_layout.hpp"
#include "vm/classfile/stack_effect.hpp"
#include "vm/interpreter/cell.hpp"
#include "vm/interpreter/interpreter.hpp"
#include "vm/runtime/classes/unloading.hpp"
#include "vm/runtime/compiler.hpp"
#include "vm/runtime/objects.hpp"
#include "vm/runtime/vm.hpp"

namespace cojvm::vm {
namespace {

struct KnownPoints final : WeakTable {
  void forget(const Deaths& deaths) override {
    if (deaths.classes().empty()) return;
    const std::lock_guard lock(mutex);
    std::erase_if(by_location, [&](const auto& entry) { return deaths.include(*entry.second.method.owner); });
    ++epoch;
  }

  std::mutex mutex;
  std::unordered_map<std::uint64_t, ResumePoint> by_location;
  /// Goes up when points may have been freed.
  std::atomic<std::uint64_t> epoch{0};
};
KnownPoints& known_points = *new KnownPoints;

/// A thread's own, in front of the node's table and its lock.
struct RecentPoints {
  static constexpr unsigned kBits = 9;

  std::uint64_t epoch = 0;
  std::array<std::pair<std::uint64_t, const ResumePoint*>, 1 << kBits> entries{};
};

bool has_loops(const Code& code) {
  for (std::uint32_t bci = 0; bci < code.bytecode.size();) {
    const Instruction instruction = decode_instruction(code.bytecode, bci);
    if (std::ranges::any_of(jump_targets(code.bytecode, instruction),
                            [&](std::uint32_t target) { return target <= bci; }))
      return true;
    bci = instruction.next();
  }
  return false;
}

ResumePoint study(JavaThread& thread, Method& method, std::uint32_t bci) {
  Object* const pending = take_exception(thread);
  Cell* cells = cells_of(thread, method);
  COJVM_CHECK(cells != nullptr, "a continuation is in {}, which cannot be interpreted", method.qualified_name());
  thread.pending_exception = pending;

  const ConstantPool& pool = method.owner->pool();
  const Instruction call = decode_instruction(method.code->bytecode, bci);
  const StackEffect effect = stack_effect(pool, call);
  const std::vector<bool> operands = reference_operands(pool, *method.code, bci);
  ResumePoint point{method,
                    cells + bci,
                    cells + call.next(),
                    static_cast<unsigned>(operands.size() - effect.popped),
                    static_cast<unsigned>(effect.pushed),
                    has_loops(*method.code)};
  const std::vector<bool> references = live_reference_locals(*method.code, bci);
  const std::vector<bool> numbers = live_number_locals(*method.code, bci);
  for (std::uint32_t local = 0; local < method.max_locals; ++local) {
    if (references[local]) point.references.push_back(local);
    if (numbers[local]) point.numbers.push_back(local);
  }
  for (std::uint32_t place = 0; place < point.depth; ++place)
    (operands[place] ? point.references : point.numbers).push_back(method.max_locals + place);
  return point;
}

[[gnu::noinline]] const ResumePoint& look_up(JavaThread& thread, PackedLocation location) {
  const auto key = std::bit_cast<std::uint64_t>(location);
  std::unique_lock lock(known_points.mutex);
  if (const auto found = known_points.by_location.find(key); found != known_points.by_location.end())
    return found->second;
  lock.unlock();
  ResumePoint point = study(thread, location.method(), location.bci);
  if (the_vm.compiler != nullptr) the_vm.compiler->expect_yields(point.method);
  lock.lock();
  return known_points.by_location.try_emplace(key, std::move(point)).first->second;
}

}  // namespace

const ResumePoint& resume_point(JavaThread& thread, PackedLocation location) noexcept {
  thread_local const auto kRecent = std::make_unique<RecentPoints>();
  RecentPoints& recent = *kRecent;
  if (const std::uint64_t epoch = known_points.epoch; recent.epoch != epoch) recent = {epoch};
  const auto key = std::bit_cast<std::uint64_t>(location);
  auto& entry = recent.entries[key * kIdentityHashFactor >> (64 - RecentPoints::kBits)];
  if (entry.first != key) entry = {key, &look_up(thread, location)};
  return *entry.second;
}

}  // namespace cojvm::vm
