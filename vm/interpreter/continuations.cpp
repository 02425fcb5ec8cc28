#include "vm/interpreter/continuations.hpp"

#include <alloca.h>

#include "base/counters.hpp"
#include "vm/classfile/frame_layout.hpp"
#include "vm/interpreter/cell.hpp"
#include "vm/interpreter/interpreter.hpp"
#include "vm/interpreter/resume_points.hpp"
#include "vm/runtime/classes/linker.hpp"
#include "vm/runtime/compiler.hpp"
#include "vm/runtime/objects.hpp"
#include "vm/runtime/vm.hpp"

namespace cojvm::vm {
namespace {

base::Counter pinned_yields("pinned_yields");

/// Of -Xss. Without a limit, a recursion that yields on its way would fill the heap and never the stack.
constexpr std::size_t kStackBytesOfFrozenActivation = 16;
/// Newer class files have no subroutines, whose return addresses point into this node's cells.
constexpr unsigned kLastVersionWithSubroutines = 50;

struct Run : Mount {
  Run(JavaThread& thread, Leg& leg, bool hides_callers)
      : Mount(thread, std::exchange(leg.frozen, nullptr), hides_callers),
        leg(leg),
        monitors_before(thread.monitors_held),
        outer(std::exchange(innermost, this)) {}
  ~Run() { innermost = outer; }
  Run(const Run&) = delete;
  Run& operator=(const Run&) = delete;

  std::uint32_t frozen_count() const {
    return frozen == nullptr ? 0 : FrozenFrames(frozen).header().total_count - FrozenFrames(frozen).header().thawed;
  }

  static inline constinit thread_local Run* innermost = nullptr;
  Leg& leg;
  const std::uint32_t monitors_before;
  Run* const outer;
  std::uint32_t critical_sections = 0;
};

/// What a yield has frozen so far. The references are in the thread, where the collector sees them.
struct Draft {
  std::vector<Value> locations;
  std::vector<Value> numbers;
};
thread_local Draft draft;

/// The activations are gone from the stack already, so there is nobody to take an OutOfMemoryError.
Object* make_array(JavaThread& thread, const Class& klass, std::size_t count) {
  const auto length = static_cast<std::int32_t>(count);
  const std::size_t bytes = array_bytes(klass, length);
  Object* array = thread.allocate(klass.id, length, bytes, klass.shape.content);
  return array != nullptr ? array : thread.allocate_overdue(klass.id, length, bytes, klass.shape.content);
}

Object* finish_yield(JavaThread& thread, const Run& run) {
  auto& [locations, numbers] = draft;
  if (locations.empty()) return run.frozen;
  std::vector<Object*>& references = thread.yielded_references;
  Object* words = make_array(thread, primitive_array_class(BasicType::long_),
                             FrozenFrames::kHeaderWords + locations.size() + numbers.size());
  Object* array =
      make_array(thread, array_class_of(thread, object_class()), FrozenFrames::kOwnReferences + references.size());
  const FrozenFrames frames(array);
  frames.words() = words;
  frames.outer() = run.frozen;
  const auto count = static_cast<std::uint32_t>(locations.size());
  frames.header() = {.count = count, .total_count = count + run.frozen_count()};
  std::ranges::copy(locations, frames.locations());
  std::ranges::copy(numbers, frames.numbers());
  std::ranges::copy(references, frames.references());
  locations.clear();
  numbers.clear();
  references.clear();
  return array;
}

/// Runs the innermost frozen activation to its end, given what its callee has returned or left pending.
[[gnu::noinline]] Value thaw(JavaThread& thread, Run& run, const ResumePoint& point, Value result) noexcept {
  const FrozenFrames frames(run.frozen);
  FrozenFrames::Header& header = frames.header();

  Method& method = point.method;
  auto* locals = static_cast<Value*>(alloca(frame_slots(method) * sizeof(Value)));
  std::fill_n(locals, method.max_locals, Value{});

  ReferenceSlot* reference = frames.references() + header.thawed_references;
  const auto take_reference = [&] {
    Object* const object = *reference;
    *reference++ = nullptr;  // It would keep alive what the activation has long dropped.
    return Value::of(object);
  };
  for (const std::uint32_t place : point.references) locals[place] = take_reference();
  if (!method.owner->is_permanent) take_reference();
  header.thawed_references = reference - frames.references();
  const Value* number = frames.numbers() + header.thawed_numbers;
  for (const std::uint32_t place : point.numbers) locals[place] = *number++;
  header.thawed_numbers += point.numbers.size();
  if (++header.thawed == header.count) run.frozen = frames.outer();

  // If the method has better code, a loop goes back to that at its first chance.
  if (point.has_loops && method.baseline_code.load(std::memory_order_relaxed) != nullptr) method.loops_until_hot = -1;
  Value* top = locals + method.max_locals + point.depth;
  *top = result;
  const bool has_thrown = thread.pending_exception != nullptr;
  Cell* pc = has_thrown ? point.call : point.after_call;
  top += has_thrown ? 0 : point.result_slots;
  InterpretedFrame frame{{thread.top_frame, &method, {pc}}, locals, top, {}};
  thread.top_frame = &frame;
  return leave_frame(thread, frame, (has_thrown ? unwind : pc->handler)(pc, top, locals, frame, thread));
}

bool stops_before(const JavaThread& thread, const Run& run, const Method& method) {
  if (run.leg.stop == Leg::Stop::before_library) return method.owner->is_jdk;
  return run.leg.stop == Leg::Stop::before_program && !method.owner->is_jdk && thread.pending_exception == nullptr &&
         run.critical_sections == 0;
}

bool is_freezable(const Method& method) {
  return method.owner->file->major_version > kLastVersionWithSubroutines || !has_subroutines(*method.code);
}

/// Has the compiler put that right for later activations, if it can be.
bool is_freezable(const CodeSite& call) {
  if (call.can_yield) return true;
  if (call.safepoint == nullptr) return false;
  const CodeSite* outermost = &call;
  while (outermost->inlined_at != nullptr) outermost = outermost->inlined_at;
  the_vm.compiler->expect_yields(*call.method);
  the_vm.compiler->discard_code(*outermost->method, call);
  return false;
}

}  // namespace

[[gnu::noinline]] void run_continuation(JavaThread& thread, Leg& leg, Method* first, const Value* arguments,
                                        bool hides_callers) noexcept {
  __builtin_unwind_init();  // Spills the callers' registers above the border.
  const ScopedPin pin(thread.itinerary);
  // A walk of a stopped thread cannot fetch classes.
  if (the_vm.is_distributed) walk_frozen(leg.frozen, [](const Method&, std::uint32_t) { return true; });
  Run run(thread, leg, hides_callers);
  Value result = std::exchange(leg.result, {});
  bool is_reference = std::exchange(leg.is_result_reference, false);
  if (first != nullptr) {
    result = first->entry.load(std::memory_order_acquire)(thread, *first, arguments);
    is_reference = first->result_type == BasicType::reference;
  }
  while (run.frozen != nullptr && !is_yield(thread.pending_exception)) {
    const FrozenFrames frames(run.frozen);
    const ResumePoint& point = resume_point(thread, frames.locations()[frames.header().thawed].as<PackedLocation>());
    if (stops_before(thread, run, point.method)) {
      leg = {run.frozen, result, is_reference && thread.pending_exception == nullptr, leg.stop, true};
      return;
    }
    is_reference = point.method.result_type == BasicType::reference;
    result = thaw(thread, run, point, result);
  }
  if (!is_yield(thread.pending_exception)) return;
  take_exception(thread);
  leg.frozen = finish_yield(thread, run);
}

Pinning pinning_of(JavaThread& thread) noexcept {
  const Run* run = Run::innermost;
  if (run == nullptr) return Pinning::none;
  if (run->critical_sections != 0) return Pinning::critical_section;
  if (thread.monitors_held != run->monitors_before) return Pinning::monitor;
  bool can_freeze = run->frozen_count() < the_vm.options->stack_bytes / kStackBytesOfFrozenActivation;
  for (const Frame* frame = thread.top_frame; frame != run; frame = frame->caller) {
    if (frame->method != nullptr) {
      can_freeze &= frame->pc != nullptr && is_freezable(*frame->method);
    } else if (frame->site != nullptr) {
      can_freeze &= is_freezable(*frame->site);
    } else {
      can_freeze &= Border::at(frame, Border::Role::replacement) != nullptr;
    }
  }
  return can_freeze ? Pinning::none : Pinning::native_frame;
}

Pinning begin_yield(JavaThread& thread) noexcept {
  const Pinning pinning = Run::innermost != nullptr ? pinning_of(thread) : Pinning::native_frame;
  if (pinning == Pinning::none) {
    thread.pending_exception = reinterpret_cast<Object*>(kYielding);
  } else {
    pinned_yields.add();
  }
  return pinning;
}

bool begin_stop(JavaThread& thread, Leg& leg) noexcept {
  if (&Run::innermost->leg != &leg || pinning_of(thread) != Pinning::none) return false;
  thread.pending_exception = reinterpret_cast<Object*>(kYielding);
  return leg.has_stopped = true;
}

void enter_critical_section() {
  if (Run::innermost != nullptr) ++Run::innermost->critical_sections;
}

bool leave_critical_section() {
  if (Run::innermost == nullptr) return true;
  if (Run::innermost->critical_sections == 0) return false;
  --Run::innermost->critical_sections;
  return true;
}

void freeze(JavaThread& thread, const InterpretedFrame& frame) noexcept {
  const Method& method = *frame.method;
  const PackedLocation location = PackedLocation::of(method, bci_of(frame));
  const ResumePoint& point = resume_point(thread, location);
  auto& [locations, numbers] = draft;
  locations.push_back(Value::of(location));
  for (const std::uint32_t place : point.references) thread.yielded_references.push_back(frame.locals[place].object());
  if (!method.owner->is_permanent) thread.yielded_references.push_back(method.owner->mirror);
  for (const std::uint32_t place : point.numbers) numbers.push_back(frame.locals[place]);
}

}  // namespace cojvm::vm
