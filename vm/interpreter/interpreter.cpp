#include "vm/interpreter/interpreter.hpp"

#include <alloca.h>

#include <algorithm>

#include "vm/interpreter/cell.hpp"
#include "vm/interpreter/continuations.hpp"
#include "vm/interpreter/watching.hpp"
#include "vm/runtime/borders.hpp"
#include "vm/runtime/classes/linker.hpp"
#include "vm/runtime/compiler.hpp"
#include "vm/runtime/library.hpp"
#include "vm/runtime/regions.hpp"
#include "vm/runtime/synchronization.hpp"
#include "vm/runtime/verifier/verifier.hpp"

namespace cojvm::vm {
namespace {

/// Beyond max_stack: room for a call site's appendix, and for the unused result of a void call.
constexpr unsigned kSpareSlots = 2;

Handler translate_instruction(const Method& method, const Instruction& instruction, Cell* cells) {
  if (const Handler handler = translate_data_movement(instruction, cells)) return handler;
  if (const Handler handler = translate_arithmetic(instruction)) return handler;
  if (const Handler handler = translate_control(method, instruction, cells)) return handler;
  if (const Handler handler = translate_heap_access(method, instruction)) return handler;
  if (const Handler handler = translate_object_operation(instruction)) return handler;
  return translate_call(instruction);
}

bool may_have_regions(const Method& method) {
  const auto is_annotation = [](const Attribute& attribute) { return attribute.name.ends_with("Annotations"); };
  return the_vm.regions != nullptr && !method.owner->is_jdk && !is_watched(method) &&
         (std::ranges::any_of(method.code->attributes.all, is_annotation) ||
          std::ranges::any_of(method.info->attributes.all, is_annotation));
}

[[gnu::noinline]] Cell* translate(JavaThread& thread, Method& method) noexcept {
  // An interface's code can run without the interface being initialised on this node.
  if (!guarded([&] { return verify(thread, *method.owner), true; })) return nullptr;
  const base::ByteView bytecode = method.code->bytecode;
  auto cells = std::make_unique<Cell[]>(bytecode.size());
  for (std::uint32_t bci = 0; bci < bytecode.size();) {
    const Instruction instruction = decode_instruction(bytecode, bci);
    cells[bci].handler = translate_instruction(method, instruction, &cells[bci]);
    bci = instruction.next();
  }
  for (const std::uint32_t bci : region_entries_of(method)) cells[bci].handler = store_and_enter_region;
  if (the_vm.compiler != nullptr && !is_watched(method)) the_vm.compiler->prepare(method);
  Cell* earlier = nullptr;
  return method.cells.compare_exchange_strong(earlier, cells.get()) ? cells.release() : earlier;
}

[[gnu::noinline]] void report_hot_method(JavaThread& thread, Method& method) {
  if (the_vm.compiler == nullptr) {
    method.calls_until_hot = INT32_MAX;
  } else {
    the_vm.compiler->method_is_hot(thread, method);
  }
}

/// The bci of the handler for the pending exception, or -1. An error in loading a catch type replaces the exception.
[[gnu::noinline]] int find_handler(JavaThread& thread, Method& method, std::uint32_t bci) noexcept {
  for (const ExceptionHandler& entry : method.code->handlers) {
    if (bci < entry.start || bci >= entry.end) continue;
    if (entry.catch_type == 0) return entry.handler;
    Object* exception = take_exception(thread);
    const Class* caught = guarded([&] { return &link_class(thread, *method.owner, entry.catch_type); });
    if (caught == nullptr) continue;
    thread.pending_exception = exception;
    if (class_of(exception).is_subtype_of(*caught)) return entry.handler;
  }
  return -1;
}

[[gnu::noinline]] std::uint32_t enter_region(JavaThread& thread, Method& method, const Cell* pc, const Value* top,
                                             Value* locals) {
  const Instruction store = instruction_at(method, pc);
  locals[store.index] = top[store.op == Op::lstore || store.op == Op::dstore ? -2 : -1];
  const ScopedPin pin(thread.itinerary);
  return the_vm.regions->run(thread, method, store.bci, locals);
}

Value resume_outermost(JavaThread& thread, std::span<const ResumedFrame> frames) {
  const ResumedFrame& state = frames.front();
  Method& method = *state.method;
  auto* locals = static_cast<Value*>(alloca(frame_slots(method) * sizeof(Value)));
  Value* top = std::copy_n(state.values, method.max_locals + state.stack_depth, locals);
  Cell* pc = method.cells.load(std::memory_order_relaxed) + state.bci;
  InterpretedFrame frame{{thread.top_frame, &method, {pc}}, locals, top, Value::of(state.locked)};
  thread.top_frame = &frame;
  if (frames.size() > 1) {
    *top = resume_outermost(thread, frames.subspan(1));
    if (thread.pending_exception == nullptr) {
      const Instruction call = instruction_at(method, pc);
      top += slots_of(basic_type_of(Signature(method.owner->pool().member(call.index).descriptor).result));
      pc += call.length;
    }
  }
  const Handler first = thread.pending_exception != nullptr ? unwind : pc->handler;
  return leave_frame(thread, frame, first(pc, top, locals, frame, thread));
}

}  // namespace

Cell* cells_of(JavaThread& thread, Method& method) noexcept {
  Cell* cells = method.cells.load(std::memory_order_acquire);
  return cells != nullptr ? cells : translate(thread, method);
}

std::size_t frame_slots(const Method& method) { return method.max_locals + method.max_stack + kSpareSlots; }

std::vector<std::uint32_t> region_entries_of(Method& method) {
  return may_have_regions(method) ? the_vm.regions->region_entries(method) : std::vector<std::uint32_t>();
}

[[gnu::always_inline]] void attend_to_entry(JavaThread& thread, InterpretedFrame& frame) noexcept {
  Method& method = *frame.method;
  if (method.calls_until_hot < 0) [[unlikely]]
    report_hot_method(thread, method);
  if (thread.poll_requested.load(std::memory_order_relaxed) != 0) [[unlikely]]
    poll_from_java(thread);
  if (method.has(flag::kSynchronized)) [[unlikely]] {
    frame.locked = method.is_static() ? Value::of(method.owner->mirror) : frame.locals[0];
    enter_monitor_from_java(thread, frame.locked.object());
  }
}

// Unlinks first, so that the result is a root while the monitor is released.
Value leave_frame(JavaThread& thread, const InterpretedFrame& frame, Value result) noexcept {
  thread.top_frame = frame.caller;
  if (frame.locked.object() != nullptr) [[unlikely]]
    exit_monitor(thread, frame.locked.object());
  return result;
}

StandInResult stand_in(JavaThread& thread, InterpretedFrame& frame, bool has_jumped_back) noexcept {
  const void* place = nullptr;
  frame.way_back = &place;
  auto* pc = const_cast<Cell*>(frame.pc);
  const Handler first = thread.pending_exception != nullptr ? unwind
                        : has_jumped_back                   ? loop_needs_attention
                                                            : pc->handler;
  const Value result = first(pc, frame.live_top, frame.locals, frame, thread);
  frame.way_back = nullptr;
  return {result, place};
}

COJVM_HANDLER(unwind) {
  if (is_yield(thread.pending_exception)) {
    frame.pc = pc;
    freeze(thread, frame);
    return {};
  }
  Method& method = *frame.method;
  Cell* cells = method.cells.load(std::memory_order_relaxed);
  Value* bottom = locals + method.max_locals;
  frame.save(pc, bottom);
  const int handler = find_handler(thread, method, pc - cells);
  if (handler < 0) return {};
  the_vm.library->exception_caught();
  bottom[0] = Value::of(take_exception(thread));
  COJVM_GO(cells[handler].handler, cells + handler, bottom + 1);
}

COJVM_HANDLER(throw_null_pointer) {
  frame.save(pc, sp);
  raise(thread, Exception::null_pointer);
  COJVM_THROW();
}

COJVM_HANDLER(store_and_enter_region) {
  Method& method = *frame.method;
  frame.save(pc, sp);
  Cell* next = method.cells.load(std::memory_order_relaxed) + enter_region(thread, method, pc, sp, locals);
  COJVM_GO(thread.pending_exception != nullptr ? unwind : next->handler, next, locals + method.max_locals);
}

Value interpret(JavaThread& thread, Method& method, const Value* arguments) noexcept {
  const std::size_t slots = frame_slots(method);
  if (reinterpret_cast<std::uintptr_t>(__builtin_frame_address(0)) - slots * sizeof(Value) < thread.stack_limit)
      [[unlikely]] {
    raise_stack_overflow(thread);
    return {};
  }
  Cell* cells = cells_of(thread, method);
  if (cells == nullptr) [[unlikely]]
    return {};

  auto* locals = static_cast<Value*>(alloca(slots * sizeof(Value)));
  const unsigned argument_slots = method.argument_slots;
  const unsigned local_slots = method.max_locals;
#pragma clang loop vectorize(disable) unroll(disable)
  for (unsigned slot = 0; slot < local_slots; ++slot) locals[slot] = slot < argument_slots ? arguments[slot] : Value{};
  Value* bottom = locals + local_slots;
  InterpretedFrame frame{{thread.top_frame, &method, {cells}}, locals, bottom, {}};
  thread.top_frame = &frame;

  --method.calls_until_hot;
  attend_to_entry(thread, frame);
  return leave_frame(thread, frame, cells->handler(cells, bottom, locals, frame, thread));
}

// The inner activations' values are no roots once an outer one is linked, so all that may collect comes first.
Value resume(JavaThread& thread, std::span<const ResumedFrame> frames) noexcept {
  Object* const thrown = take_exception(thread);
  for (const ResumedFrame& frame : frames) {
    const Cell* cells = cells_of(thread, *frame.method);
    COJVM_CHECK(cells != nullptr, "compiled code came from {}, which cannot be interpreted",
                frame.method->qualified_name());
  }
  thread.pending_exception = thrown;
  return resume_outermost(thread, frames);
}

}  // namespace cojvm::vm
