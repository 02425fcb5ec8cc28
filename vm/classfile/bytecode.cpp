#include "vm/classfile/bytecode.hpp"

namespace cojvm::vm {
namespace {

constexpr Op offset_op(Op base, unsigned steps) { return static_cast<Op>(static_cast<unsigned>(base) + steps); }

bool accesses_local(Op op) {
  return within(op, Op::iload, Op::aload) || within(op, Op::istore, Op::astore) || op == Op::ret;
}

std::uint32_t target(base::ByteView code, std::uint32_t bci, std::int32_t offset) {
  const std::int64_t to = std::int64_t{bci} + offset;
  if (to < 0 || std::cmp_greater_equal(to, code.size())) throw MalformedClass("Illegal target of jump or branch");
  return to;
}

std::int32_t s4(Reader& reader) { return static_cast<std::int32_t>(reader.u4()); }
std::int16_t s2(Reader& reader) { return static_cast<std::int16_t>(reader.u2()); }

/// Reads a switch's operands, reports each case, and returns the default target.
template <typename Visitor>
std::uint32_t read_switch(base::ByteView code, const Instruction& instruction, Reader& reader, Visitor visit) {
  const std::uint32_t bci = instruction.bci;
  reader.take(3 - bci % 4);
  const std::uint32_t otherwise = target(code, bci, s4(reader));
  if (instruction.op == Op::tableswitch) {
    const std::int64_t low = s4(reader);
    const std::int64_t high = s4(reader);
    if (low > high) throw MalformedClass("low must be less than or equal to high in tableswitch");
    for (std::int64_t key = low; key <= high; ++key) visit(key, target(code, bci, s4(reader)));
    return otherwise;
  }
  std::int64_t previous = INT64_MIN;
  for (std::uint32_t count = reader.u4(); count > 0; --count) {
    const std::int32_t key = s4(reader);
    if (key <= std::exchange(previous, key)) throw MalformedClass("Bad lookupswitch instruction");
    visit(key, target(code, bci, s4(reader)));
  }
  return otherwise;
}

void read_operands(base::ByteView code, Reader& reader, Instruction& result) {
  const Op op = result.op;
  if (accesses_local(op) || op == Op::ldc || op == Op::newarray) {
    result.index = reader.u1();
  } else if (within(op, Op::iload_0, Op::aload_3)) {
    result.op = offset_op(Op::iload, distance(Op::iload_0, op) / 4);
    result.index = distance(Op::iload_0, op) % 4;
  } else if (within(op, Op::istore_0, Op::astore_3)) {
    result.op = offset_op(Op::istore, distance(Op::istore_0, op) / 4);
    result.index = distance(Op::istore_0, op) % 4;
  } else if (op == Op::bipush) {
    result.value = static_cast<std::int8_t>(reader.u1());
  } else if (op == Op::sipush) {
    result.value = s2(reader);
  } else if (op == Op::iinc) {
    result.index = reader.u1();
    result.value = static_cast<std::int8_t>(reader.u1());
  } else if (is_conditional_branch(op) || op == Op::goto_ || op == Op::jsr) {
    result.index = target(code, result.bci, s2(reader));
  } else if (op == Op::goto_w || op == Op::jsr_w) {
    result.op = op == Op::goto_w ? Op::goto_ : Op::jsr;
    result.index = target(code, result.bci, s4(reader));
  } else if (op == Op::tableswitch || op == Op::lookupswitch) {
    result.index = read_switch(code, result, reader, [](std::int32_t, std::uint32_t) {});
  } else if (op == Op::wide) {
    result.op = Op{reader.u1()};
    if (!accesses_local(result.op) && result.op != Op::iinc) throw MalformedClass("Bad wide instruction");
    result.index = reader.u2();
    if (result.op == Op::iinc) result.value = s2(reader);
  } else if (within(op, Op::getstatic, Op::anewarray) || op == Op::checkcast || op == Op::instanceof ||
             op == Op::ldc_w || op == Op::ldc2_w || op == Op::multianewarray) {
    result.index = reader.u2();
    if (op == Op::ldc_w) result.op = Op::ldc;
    if (op == Op::multianewarray) result.value = reader.u1();
    if (op == Op::invokeinterface || op == Op::invokedynamic) reader.u2();
  } else if (op > Op::jsr_w) {
    throw MalformedClass("Bad instruction");
  }
}

}  // namespace

Instruction decode_instruction(base::ByteView code, std::uint32_t bci) {
  Reader reader(code.subspan(bci));
  Instruction result{Op{reader.u1()}, bci};
  read_operands(code, reader, result);
  result.length = reader.position() - &code[bci];
  return result;
}

std::vector<std::pair<std::int32_t, std::uint32_t>> switch_cases(base::ByteView code, const Instruction& instruction) {
  std::vector<std::pair<std::int32_t, std::uint32_t>> cases;
  Reader reader(code.subspan(instruction.bci + 1));
  read_switch(code, instruction, reader, [&](std::int32_t key, std::uint32_t to) { cases.emplace_back(key, to); });
  return cases;
}

}  // namespace cojvm::vm
