#pragma once

#include <functional>

#include "jit/baseline/baseline_code.hpp"
#include "jit/baseline/operand_stack.hpp"
#include "jit/baseline/outline.hpp"
#include "jit/code_memory.hpp"
#include "vm/interpreter/profile.hpp"
#include "vm/runtime/classes/linker.hpp"

namespace cojvm::jit::baseline {

using asmjit::Label;

/// Writes one method's code. Its frame, from the stack pointer up, is the same in every version:
///
///     | locals | operand stack | vm::InterpretedFrame | saved registers | return address |
class Generator {
 public:
  Generator(BaselineCode& code, const Outline& outline);
  void generate();

 private:
  static constexpr x86::Gpq kThread = x86::rbx;
  static constexpr x86::Gpq kCells = x86::rbp;

  struct Join {
    Label start;
    /// For backward jumps, which count and poll.
    Label again;
  };

  // frame.cpp
  void emit_entry();
  void emit_loop_entry();
  void open_frame();
  void link_frame();
  void emit_exit();
  void emit_stand_in();
  x86::Mem frame_field(std::size_t offset) const { return x86::qword_ptr(x86::rsp, frame_offset_ + offset); }
  static x86::Mem thread_field(std::size_t offset, unsigned bytes = 8) { return x86::ptr(kThread, offset, bytes); }
  /// Must precede any call, with all operands in their places.
  void save_position();
  void check_pending();
  /// Code that goes after the method's, and starts with the operands and the instruction as they are now.
  Label aside(std::function<void()> body);
  /// Leads to the interpreter, at the current instruction. Its operands must not have been popped or overwritten.
  Label to_interpreter();
  void jump_to_interpreter(const Label& way);
  /// Ends the code for an instruction that has not run yet.
  void leave_out();
  template <typename Function>
  void call(Function* function) {
    as_.mov(x86::rax, reinterpret_cast<std::uintptr_t>(function));
    as_.call(x86::rax);
  }

  // generator.cpp
  void begin_block();
  void emit_instruction();
  void push_constant();
  void shuffle();
  Label label_for(std::uint32_t target);
  void branch();
  void count(std::size_t offset_in_profile);
  void select_case(std::span<const std::pair<std::int32_t, std::uint32_t>> cases);
  void call_subroutine();
  void return_from_subroutine();
  void return_value();

  // arithmetic.cpp
  void compute();
  void compute_integer(asmjit::InstId operation, unsigned bytes);
  void shift(asmjit::InstId operation, unsigned bytes);
  void divide(unsigned bytes, bool wants_remainder);
  void compute_real();
  void convert();
  void compare();
  void push_real(unsigned places);

  // heap_access.cpp
  /// Returns the object's register.
  x86::Gpq check_not_null(unsigned from_top);
  void access_field();
  void access_element();
  void check_array_store();
  /// These pop so many places. The address must not use rax, rcx or rdx, but for rcx as its base.
  void load(x86::Mem place, vm::BasicType type, unsigned popped, bool is_ordered);
  void store(x86::Mem place, vm::BasicType type, unsigned popped, bool is_ordered);
  void access_with_token(const x86::Mem& place, const void* access);
  void create();
  void allocate(vm::Class& klass);
  void use_monitor();

  // calls.cpp
  void invoke();
  bool inline_trivial(const vm::Method& callee);
  void select_method(vm::Method& resolved);
  void test_type();
  /// Those of the instruction's profile that the code may build in.
  std::vector<vm::Class*> profiled_classes() const;
  x86::Mem profile(std::size_t offset = 0) const;

  BaselineCode& code_;
  vm::Method& method_;
  const Outline& outline_;
  const std::vector<std::uint32_t> region_entries_;
  const std::uint32_t frame_offset_;
  const std::uint32_t frame_bytes_;

  Assembly assembly_;
  x86::Assembler& as_ = assembly_.assembler();
  OperandStack stack_;
  vm::Instruction instruction_{};
  bool is_reachable_ = true;

  struct Aside {
    Label label;
    vm::Instruction instruction;
    OperandStack::State operands;
    std::function<void()> body;
  };
  std::vector<Aside> asides_;
  /// By bci.
  std::vector<Join> joins_;
  /// With the result in rax.
  const Label exit_ = as_.newLabel();
  /// With an exception pending, and the position saved.
  const Label unwind_ = as_.newLabel();
  /// Three ways to the interpreter, each with the bci and the stack's depth in eax.
  const Label rare_ = as_.newLabel();
  const Label missing_ = as_.newLabel();
  const Label loop_needs_attention_ = as_.newLabel();
};

}  // namespace cojvm::jit::baseline
