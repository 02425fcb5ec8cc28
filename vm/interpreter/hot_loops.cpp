// From a loop's header into compiled code.

#include "vm/interpreter/cell.hpp"
#include "vm/runtime/borders.hpp"
#include "vm/runtime/compiler.hpp"
#include "vm/runtime/vm.hpp"

namespace cojvm::vm {
namespace {

/// The code takes the place of the frame, which is dead but for its monitor.
template <typename Entry, typename... More>
[[gnu::noinline]] Value run_in_new_frame(JavaThread& thread, InterpretedFrame& frame, Entry entry, More... more) {
  thread.top_frame = frame.caller;
  const Border border(thread, Border::Kind::out_of_java, {&frame.locked, 1});
  return entry(thread, frame.locals, more...);
}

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
  if (the_vm.compiler != nullptr) return the_vm.compiler->loop_is_hot(thread, method, bci, !operands.empty());
  method.loops_until_hot = INT32_MAX;
  return nullptr;
}

}  // namespace

COJVM_HANDLER(loop_needs_attention) {
  Method& method = *frame.method;
  const std::uint32_t bci = pc - method.cells.load(std::memory_order_relaxed);
  frame.save(pc, sp);
  if (const OsrEntry optimized = attend_to_loop(thread, method, bci, {locals + method.max_locals, sp}))
    return run_in_new_frame(thread, frame, optimized);
  if (the_vm.compiler == nullptr) COJVM_NEXT(0, sp);

  const bool has_baseline_frame = frame.way_back != nullptr;
  const auto [place, enter] = the_vm.compiler->baseline_loop(thread, method, bci, !has_baseline_frame);
  if (place == nullptr) COJVM_NEXT(0, sp);
  if (!has_baseline_frame) return run_in_new_frame(thread, frame, enter, place);
  *frame.way_back = place;
  return {};
}

}  // namespace cojvm::vm
