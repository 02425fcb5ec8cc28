// From a loop's header into compiled code, or to another node.

#include "vm/interpreter/cell.hpp"
#include "vm/interpreter/moves.hpp"
#include "vm/interpreter/watching.hpp"
#include "vm/runtime/borders.hpp"
#include "vm/runtime/compiler.hpp"
#include "vm/runtime/vm.hpp"

namespace cojvm::vm {
namespace {

/// Other code takes the place of a frame, which is dead meanwhile but for its monitor.
struct Replacement : Border {
  Replacement(JavaThread& thread, InterpretedFrame& replaced)
      : Border(thread, Kind::out_of_java, {&replaced.locked, 1}, Role::replacement), replaced(replaced) {}

  InterpretedFrame& replaced;
  bool is_handed_back = false;
};

/// Gives nothing if the frame is to go on after all, from the position that it now has.
template <typename Entry, typename... More>
[[gnu::noinline]] std::optional<Value> run_in_new_frame(JavaThread& thread, InterpretedFrame& frame, Entry entry,
                                                        More... more) {
  std::optional<Value> result;
  thread.top_frame = frame.caller;
  {
    Replacement replacement(thread, frame);
    const Value returned = entry(thread, frame.locals, more...);
    if (!replacement.is_handed_back) result = returned;
  }
  thread.top_frame = &frame;
  return result;
}

/// If the frame replaces another, puts its state there, and must then return. So replacements do not pile up on the
/// stack, however often a loop leaves compiled code and enters it again.
[[gnu::noinline]] bool hand_back(const InterpretedFrame& frame) {
  auto* const replacement = static_cast<Replacement*>(Border::at(frame.caller, Border::Role::replacement));
  if (replacement == nullptr) return false;
  InterpretedFrame& replaced = replacement->replaced;
  replaced.save(frame.pc, std::copy(frame.locals, frame.live_top, replaced.locals));
  replacement->is_handed_back = true;
  return true;
}

bool may_be_compiled(const Method& method) { return the_vm.compiler != nullptr && !is_watched(method); }

/// If the jump's target is a call, the collector would take `operands` for passed on already.
[[gnu::noinline]] OsrEntry attend_to_loop(JavaThread& thread, Method& method, std::uint32_t bci,
                                          std::span<const Value> operands) {
  if (thread.poll_requested.load(std::memory_order_relaxed) != 0) {
    leave_java(thread, operands, [&] {
      thread.poll_slow();
      return Value{};
    });
  }
  if (method.loops_until_hot >= 0) return nullptr;
  if (may_be_compiled(method)) return the_vm.compiler->loop_is_hot(thread, method, bci, !operands.empty());
  method.loops_until_hot = INT32_MAX;
  return nullptr;
}

}  // namespace

COJVM_HANDLER(loop_needs_attention) {
  Method& method = *frame.method;
  const std::uint32_t bci = pc - method.cells.load(std::memory_order_relaxed);
  frame.save(pc, sp);
  const bool has_baseline_frame = frame.way_back != nullptr;
  const bool moves = thread.itinerary.wants_to_move.load(std::memory_order_relaxed) != 0 && is_free_to_move(thread);
  if ((moves || !has_baseline_frame) && hand_back(frame)) return {};

  std::optional<Value> result;
  if (moves) {
    result = move_activation(thread, frame);
  } else if (const OsrEntry optimized = attend_to_loop(thread, method, bci, {locals + method.max_locals, sp})) {
    result = run_in_new_frame(thread, frame, optimized);
  } else {
    if (!may_be_compiled(method)) COJVM_NEXT(0, sp);
    const auto [place, enter] = the_vm.compiler->baseline_loop(thread, method, bci, !has_baseline_frame);
    if (place == nullptr) COJVM_NEXT(0, sp);
    if (has_baseline_frame) {
      *frame.way_back = place;
      return {};
    }
    result = run_in_new_frame(thread, frame, enter, place);
  }
  if (result) return *result;
  COJVM_GO(loop_needs_attention, const_cast<Cell*>(frame.pc), frame.live_top);
}

}  // namespace cojvm::vm
