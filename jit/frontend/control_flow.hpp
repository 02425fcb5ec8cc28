#pragma once

#include <llvm/ADT/SmallBitVector.h>

#include <optional>
#include <string>
#include <vector>

#include "vm/classfile/bytecode.hpp"
#include "vm/classfile/class_file.hpp"

namespace cojvm::jit {

using LocalSet = llvm::SmallBitVector;

/// Thrown when code cannot be compiled. It then runs the slower way.
struct Refusal {
  std::string reason;
};

/// The bytecodes from a backward branch's target up to the end of the last branch to it.
struct LoopRange {
  std::uint32_t header;
  std::uint32_t end;

  bool contains(std::uint32_t bci) const { return bci >= header && bci < end; }
};

constexpr bool is_local_store(vm::Op op) { return within(op, vm::Op::istore, vm::Op::astore); }

/// A method's instructions, with the ways between them and the locals that each still needs.
class ControlFlow {
 public:
  /// Refuses code with subroutines.
  explicit ControlFlow(const vm::Code& code);

  const vm::Code& code() const { return code_; }
  const std::vector<vm::Instruction>& instructions() const { return instructions_; }
  const vm::Instruction& at(std::uint32_t bci) const { return instructions_[position_[bci]]; }
  bool starts_block(std::uint32_t bci) const { return starts_block_[bci]; }
  /// The locals whose value before this instruction may be read, by an exception handler too.
  const LocalSet& live_at(std::uint32_t bci) const { return live_[position_[bci]]; }
  /// As the code from here on reads them; void for those that it does not.
  std::vector<vm::BasicType> local_types_at(std::uint32_t bci) const;
  /// In order of their headers.
  const std::vector<LoopRange>& loops() const { return loops_; }
  unsigned loop_depth(std::uint32_t bci) const;

  std::vector<std::uint32_t> successors(const vm::Instruction& instruction) const;
  /// Whether the code from here on comes to athrow without a choice.
  bool leads_to_throw(std::uint32_t bci) const;
  /// In the order in which they are tried.
  std::vector<vm::ExceptionHandler> handlers_at(std::uint32_t bci) const;
  /// Adds the locals that the instruction writes.
  static void note_assigned(const vm::Instruction& instruction, LocalSet& assigned);

 private:
  void find_blocks_and_loops();
  void find_live_locals();

  const vm::Code& code_;
  std::vector<vm::Instruction> instructions_;
  std::vector<std::uint32_t> position_;
  std::vector<bool> starts_block_;
  std::vector<LocalSet> live_;
  std::vector<LoopRange> loops_;
};

/// The part of a method to translate.
struct Scope {
  std::uint32_t entry = 0;
  bool is_whole_call = true;  ///< If not, the interpreter holds a synchronized method's monitor.
  bool with_handlers = false;
  /// Only one iteration of this loop, whose header is `entry`.
  std::optional<LoopRange> one_iteration;
};

/// The blocks of a scope, each after all that lead to it, backward branches apart.
///
/// An entry inside a loop nest would turn the nest inside out. So the unfinished iteration of each loop around the
/// entry gets blocks of its own, and later iterations run in loops of the usual shape.
class BlockOrder {
 public:
  struct Block {
    std::uint32_t start = 0;
    std::vector<std::pair<std::uint32_t, unsigned>> successors;  ///< Target bci and block.
    bool is_loop_header = false;
    LocalSet assigned;  ///< In the block; for a loop header, in the whole loop.
  };

  /// Refuses loops with several entries.
  BlockOrder(const ControlFlow& flow, const Scope& scope);

  const std::vector<Block>& blocks() const { return blocks_; }
  /// Nothing if the target lies outside the scope.
  std::optional<unsigned> successor(unsigned block, std::uint32_t target) const;

 private:
  void find_loops();

  std::vector<Block> blocks_;
};

}  // namespace cojvm::jit
