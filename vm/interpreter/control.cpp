// Branches, switches and returns. Every backward jump polls, and counts towards on-stack replacement.

#include <algorithm>
#include <functional>

#include "vm/interpreter/cell.hpp"

namespace cojvm::vm {
namespace {

/// `pc` is the target of a backward jump.
[[gnu::always_inline]] inline COJVM_HANDLER(loop_back) {
  if (--frame.method->loops_until_hot < 0 || thread.poll_requested.load(std::memory_order_relaxed) != 0 ||
      thread.itinerary.wants_to_move.load(std::memory_order_relaxed) != 0 || frame.way_back != nullptr) [[unlikely]] {
    COJVM_GO(loop_needs_attention, pc, sp);
  }
  COJVM_NEXT(0, sp);
}

template <bool kBackward>
[[gnu::always_inline]] inline COJVM_HANDLER(jump) {
  const std::int64_t offset = pc[1].number;
  if constexpr (kBackward) COJVM_GO(loop_back, pc + offset, sp);
  COJVM_NEXT(offset, sp);
}

/// Stops short of wrapping to zero, which would say that the edge was never taken.
void count(std::uint32_t& counter) { counter += counter != UINT32_MAX ? 1 : 0; }

template <typename T, typename Holds, unsigned kOperands, bool kBackward>
COJVM_HANDLER(branch) {
  sp -= kOperands;
  if (Holds{}(sp[0].as<T>(), kOperands == 2 ? sp[1].as<T>() : T{})) {
    count(pc[2].branches.taken);
    COJVM_GO(jump<kBackward>, pc, sp);
  }
  count(pc[2].branches.not_taken);
  COJVM_NEXT(3, sp);
}

template <bool kBackward>
Handler branch_handler(Op op) {
  using Int = std::int32_t;
  static constexpr std::array<Handler, 14> kHandlers{
      branch<Int, std::equal_to<>, 1, kBackward>,     branch<Int, std::not_equal_to<>, 1, kBackward>,
      branch<Int, std::less<>, 1, kBackward>,         branch<Int, std::greater_equal<>, 1, kBackward>,
      branch<Int, std::greater<>, 1, kBackward>,      branch<Int, std::less_equal<>, 1, kBackward>,
      branch<Int, std::equal_to<>, 2, kBackward>,     branch<Int, std::not_equal_to<>, 2, kBackward>,
      branch<Int, std::less<>, 2, kBackward>,         branch<Int, std::greater_equal<>, 2, kBackward>,
      branch<Int, std::greater<>, 2, kBackward>,      branch<Int, std::less_equal<>, 2, kBackward>,
      branch<Object*, std::equal_to<>, 2, kBackward>, branch<Object*, std::not_equal_to<>, 2, kBackward>};
  if (op == Op::goto_) return jump<kBackward>;
  if (op == Op::ifnull) return branch<Object*, std::equal_to<>, 1, kBackward>;
  if (op == Op::ifnonnull) return branch<Object*, std::not_equal_to<>, 1, kBackward>;
  return kHandlers[distance(Op::ifeq, op)];
}

COJVM_HANDLER(call_subroutine) {
  *sp = Value::of(pc + pc[2].number);
  COJVM_GO(jump<false>, pc, sp + 1);
}

COJVM_HANDLER(return_from_subroutine) { COJVM_GO(loop_back, locals[pc[1].number].as<Cell*>(), sp); }

// A switch's cells: | handler | default offset | case count | keys ... | offsets ... |. A tableswitch keeps one key.
constexpr unsigned kFirstKey = 3;

template <bool kIsTable>
COJVM_HANDLER(select_case) {
  const std::int64_t key = sp[-1].as<std::int32_t>();
  const std::uint64_t cases = pc[2].number;
  const Cell* keys = pc + kFirstKey;
  std::int64_t offset = pc[1].number;
  if constexpr (kIsTable) {
    if (const std::uint64_t position = key - keys->number; position < cases) offset = keys[1 + position].number;
  } else {
    const Cell* found = std::ranges::lower_bound(keys, keys + cases, key, {}, &Cell::number);
    if (found != keys + cases && found->number == key) offset = found[cases].number;
  }
  if (offset <= 0) [[unlikely]]
    COJVM_GO(loop_back, pc + offset, sp - 1);
  COJVM_NEXT(offset, sp - 1);
}

Handler translate_switch(const Method& method, const Instruction& instruction, Cell* cells) {
  const auto cases = switch_cases(method.code->bytecode, instruction);
  const bool is_table = instruction.op == Op::tableswitch;
  const std::size_t key_count = is_table ? 1 : cases.size();
  cells[2].number = cases.size();
  for (std::size_t index = 0; index < cases.size(); ++index) {
    if (index < key_count) cells[kFirstKey + index].number = cases[index].first;
    cells[kFirstKey + key_count + index].number = std::int64_t{cases[index].second} - instruction.bci;
  }
  return is_table ? select_case<true> : select_case<false>;
}

template <typename T>
COJVM_HANDLER(return_value) {
  const T result = (sp - kSlotsOf<T>)->template as<T>();
  if constexpr (std::is_same_v<T, std::uint8_t>) return Value::of(result & 1);
  return Value::of(result);
}

COJVM_HANDLER(return_nothing) { return {}; }

COJVM_HANDLER(throw_top) {
  if (sp[-1].object() == nullptr) COJVM_GO(throw_null_pointer, pc, sp);
  thread.pending_exception = sp[-1].object();
  COJVM_THROW();
}

}  // namespace

Handler translate_control(const Method& method, const Instruction& instruction, Cell* cells) {
  const Op op = instruction.op;
  if (op == Op::return_) return return_nothing;
  if (op == Op::athrow) return throw_top;
  if (within(op, Op::ireturn, Op::areturn)) {
    return visit_storage(method.result_type, []<typename T>(T) { return Handler{return_value<T>}; });
  }
  if (op == Op::ret) {
    cells[1].number = instruction.index;
    return return_from_subroutine;
  }
  if (!is_conditional_branch(op) && !within(op, Op::goto_, Op::lookupswitch)) return nullptr;
  cells[1].number = std::int64_t{instruction.index} - instruction.bci;
  if (op == Op::tableswitch || op == Op::lookupswitch) return translate_switch(method, instruction, cells);
  if (op == Op::jsr) {
    cells[2].number = instruction.length;
    return call_subroutine;
  }
  return instruction.index <= instruction.bci ? branch_handler<true>(op) : branch_handler<false>(op);
}

}  // namespace cojvm::vm
