#pragma once

#include <cstdint>
#include <utility>
#include <vector>

#include "vm/classfile/opcodes.hpp"
#include "vm/classfile/reader.hpp"

namespace cojvm::vm {

/// One instruction in normal form: `wide` is folded in, and the short and wide forms of loads, stores, ldc, goto and
/// jsr appear as iload..aload, istore..astore, ldc (ldc2_w stays), goto_ and jsr.
struct Instruction {
  Op op;
  std::uint32_t bci;
  std::uint32_t length;
  /// A local, a constant pool index, a branch's target bci, a switch's default bci, or newarray's type code.
  std::uint32_t index = 0;
  /// The constant of bipush, sipush and iinc, or multianewarray's dimensions.
  std::int32_t value = 0;

  std::uint32_t next() const { return bci + length; }
};

/// Throws MalformedClass if the instruction is unknown, or it or its target lies outside the code.
Instruction decode_instruction(base::ByteView code, std::uint32_t bci);

/// The (key, target bci) pairs of a tableswitch or lookupswitch.
std::vector<std::pair<std::int32_t, std::uint32_t>> switch_cases(base::ByteView code, const Instruction& instruction);

/// The element type for newarray's type code, which is 4 to 11.
constexpr BasicType newarray_type(std::uint32_t code) { return BasicType{"ZCFDBSIJ"[code - 4]}; }

}  // namespace cojvm::vm
