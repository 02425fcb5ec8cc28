#pragma once

#include <vector>

#include "jit/code_memory.hpp"
#include "vm/model/value.hpp"

namespace cojvm::jit::baseline {

/// The operand stack while code is generated. An operand is written to its place in the frame only when it must be.
/// Operands are counted from the top, which is 1, and by places, of which a long or a double takes two.
///
/// It leaves rax, rcx and rdx to its user, but for rax as it writes operands.
class OperandStack {
 public:
  struct Operand {
    enum class Kind : std::uint8_t { in_place, constant, local, in_register };
    Kind kind = Kind::in_place;
    /// It was perhaps written as 32 bits, and reading 64 would stall.
    bool is_narrow = false;
    std::uint64_t bits = 0;  ///< The constant, the local's index, or the register's id.
  };
  using State = std::vector<Operand>;

  OperandStack(x86::Assembler& assembler, unsigned locals) : as_(assembler), locals_(locals) {}

  static x86::Mem local(unsigned index) { return x86::qword_ptr(x86::rsp, index * sizeof(vm::Value)); }
  /// Zero is the place above the top.
  x86::Mem place(unsigned from_top) const { return local(locals_ + depth() - from_top); }
  unsigned depth() const { return state_.size(); }
  const Operand& at(unsigned from_top) const { return state_[depth() - from_top]; }
  const State& state() const { return state_; }
  void restore(State state) { state_ = std::move(state); }
  /// All operands are in their places.
  void reset(unsigned depth) { state_.assign(depth, {}); }

  void push_constant(std::uint64_t bits, unsigned places) { push({Operand::Kind::constant, false, bits}, places); }
  void push_local(unsigned index, vm::BasicType type);
  /// For a value that has been written to `place(0)`.
  void push_in_place(unsigned places) { push(Operand{}, places); }
  /// Pushes a free register, for the caller to fill. It may be one that was just popped.
  x86::Gpq push_register(unsigned places);
  void push(const x86::Gpq& popped, unsigned places) { push({Operand::Kind::in_register, false, popped.id()}, places); }
  void duplicate_top();
  void pop(unsigned places) { state_.resize(depth() - places); }
  void pop_to_local(unsigned index, unsigned places);

  /// Moves one of the topmost operands to a register of its own.
  x86::Gpq in_register(unsigned from_top);
  /// As the second operand of an instruction on so many bytes: a register, memory or a small constant.
  asmjit::Operand source(unsigned from_top, unsigned bytes);
  /// Copies it, and leaves the stack as it is.
  void load(const x86::Gpq& target, unsigned from_top);
  void load(const x86::Xmm& target, unsigned from_top);

  /// Writes all operands to their places. The flags stay.
  void flush();
  /// Call before a local changes.
  void flush_copies_of(unsigned local_index);

 private:
  void push(const Operand& operand, unsigned places);
  x86::Mem memory_of(unsigned from_top) const;
  void write(const x86::Mem& target, unsigned from_top);
  void settle(unsigned from_top);
  x86::Gpq free_register();

  x86::Assembler& as_;
  const unsigned locals_;
  State state_;
};

}  // namespace cojvm::jit::baseline
