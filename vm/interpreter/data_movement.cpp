// Constants, locals and the operand stack.

#include "vm/interpreter/cell.hpp"
#include "vm/runtime/classes/linker.hpp"

namespace cojvm::vm {
namespace {

template <auto kValue>
COJVM_HANDLER(push_literal) {
  *sp = Value::of(kValue);
  COJVM_NEXT(1, sp + kSlotsOf<decltype(kValue)>);
}

template <unsigned kLength, unsigned kSlots>
COJVM_HANDLER(push_operand) {
  *sp = pc[1].value;
  COJVM_NEXT(kLength, sp + kSlots);
}

Linked link_ldc(JavaThread& thread, Method& method, const Instruction& ldc, Cell* pc) {
  pc[1].value = link_constant(thread, *method.owner, ldc.index);
  return {ldc.op == Op::ldc2_w ? push_operand<3, 2> : ldc.length == 3 ? push_operand<3, 1> : push_operand<2, 1>};
}

/// `kIndex` is the local of a one-byte instruction; the longer ones keep it in their second cell.
template <bool kStores, unsigned kSlots, unsigned kLength, unsigned kIndex = 0>
COJVM_HANDLER(move_local) {
  Value& local = locals[kLength == 1 ? kIndex : pc[1].number];
  if constexpr (kStores) {
    local = *(sp - kSlots);
    COJVM_NEXT(kLength, sp - kSlots);
  } else {
    *sp = local;
    COJVM_NEXT(kLength, sp + kSlots);
  }
}

template <bool kStores, unsigned kSlots>
Handler local_handler(const Instruction& instruction, Cell* cells) {
  static constexpr std::array kShortForms{move_local<kStores, kSlots, 1, 0>, move_local<kStores, kSlots, 1, 1>,
                                          move_local<kStores, kSlots, 1, 2>, move_local<kStores, kSlots, 1, 3>};
  if (instruction.length == 1) return kShortForms[instruction.index];
  cells[1].number = instruction.index;
  return instruction.length == 2 ? move_local<kStores, kSlots, 2> : move_local<kStores, kSlots, 4>;
}

template <unsigned kLength>
COJVM_HANDLER(increment) {
  Value& local = locals[pc[1].number];
  local = Value::of(local.as<std::uint32_t>() + pc[2].value.as<std::uint32_t>());
  COJVM_NEXT(kLength, sp);
}

template <unsigned kSlots>
COJVM_HANDLER(pop) {
  COJVM_NEXT(1, sp - kSlots);
}

/// Copies the top `kSlots` places to below the `kBelow` places under them.
template <int kSlots, int kBelow>
COJVM_HANDLER(duplicate) {
  for (int slot = 1; slot <= kSlots + kBelow; ++slot) sp[kSlots - slot] = sp[-slot];
  for (int slot = 0; kBelow != 0 && slot < kSlots; ++slot) sp[slot - kSlots - kBelow] = sp[slot];
  COJVM_NEXT(1, sp + kSlots);
}

COJVM_HANDLER(swap_top) {
  std::swap(sp[-1], sp[-2]);
  COJVM_NEXT(1, sp);
}

/// From nop to dconst_1.
constexpr std::array<Handler, 16> kLiterals{pop<0>,
                                            push_literal<std::uint64_t{0}>,
                                            push_literal<-1>,
                                            push_literal<0>,
                                            push_literal<1>,
                                            push_literal<2>,
                                            push_literal<3>,
                                            push_literal<4>,
                                            push_literal<5>,
                                            push_literal<std::int64_t{0}>,
                                            push_literal<std::int64_t{1}>,
                                            push_literal<0.0F>,
                                            push_literal<1.0F>,
                                            push_literal<2.0F>,
                                            push_literal<0.0>,
                                            push_literal<1.0>};

/// From pop to swap.
constexpr std::array<Handler, 9> kShuffles{pop<1>,          pop<2>,          duplicate<1, 0>,
                                           duplicate<1, 1>, duplicate<1, 2>, duplicate<2, 0>,
                                           duplicate<2, 1>, duplicate<2, 2>, swap_top};

}  // namespace

Handler translate_data_movement(const Instruction& instruction, Cell* cells) {
  const Op op = instruction.op;
  if (within(op, Op::nop, Op::dconst_1)) return kLiterals[distance(Op::nop, op)];
  if (within(op, Op::pop, Op::swap)) return kShuffles[distance(Op::pop, op)];
  switch (op) {
    case Op::bipush:
    case Op::sipush:
      cells[1].value = Value::of(instruction.value);
      return op == Op::bipush ? push_operand<2, 1> : push_operand<3, 1>;
    case Op::ldc:
    case Op::ldc2_w:
      return link_and_run<link_ldc>;
    case Op::iload:
    case Op::fload:
    case Op::aload:
      return local_handler<false, 1>(instruction, cells);
    case Op::lload:
    case Op::dload:
      return local_handler<false, 2>(instruction, cells);
    case Op::istore:
    case Op::fstore:
    case Op::astore:
      return local_handler<true, 1>(instruction, cells);
    case Op::lstore:
    case Op::dstore:
      return local_handler<true, 2>(instruction, cells);
    case Op::iinc:
      cells[1].number = instruction.index;
      cells[2].value = Value::of(instruction.value);
      return instruction.length == 3 ? increment<3> : increment<6>;
    default:
      return nullptr;
  }
}

}  // namespace cojvm::vm
