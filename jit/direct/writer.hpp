#pragma once

#include <llvm/IR/IntrinsicInst.h>

#include <functional>

#include "jit/code_memory.hpp"
#include "jit/direct/direct_code.hpp"
#include "jit/direct/folding.hpp"
#include "jit/direct/homes.hpp"
#include "jit/frontend/control_flow.hpp"

namespace cojvm::jit::direct {

using asmjit::Label;

/// Writes one function's code. Its frame, from the stack pointer up:
///
///     | arguments of calls | the IR's variables | slots | kept registers | return address |
///
/// A result's register may be that of an operand, so it is written only after all operands have been read.
class Writer {
 public:
  explicit Writer(llvm::Function& function);
  MachineCode write();

 private:
  struct Move {
    Location to, from;
  };
  using Moves = llvm::SmallVector<Move, 8>;

  // writer.cpp
  std::uint32_t place_variables();
  void enter();
  void leave();
  void write(llvm::Instruction& instruction);
  void mark_site(const llvm::Instruction& instruction);
  /// Code that goes after the function's.
  Label aside(std::function<void()> body);

  // values.cpp
  Location where(llvm::Value* value);
  Location place_of_symbol(llvm::Value* address);
  Location place_of(Link link, std::int64_t offset);
  /// Changes no flags. It may use rax for a constant, and the second real scratch register between slots.
  void move(Location to, Location from);
  /// As if all at once.
  void move_all(Moves moves);
  x86::Gpq in_register(llvm::Value* value, const x86::Gpq& scratch);
  x86::Xmm in_register(llvm::Value* value, const x86::Xmm& scratch);
  /// A register, a slot or a small constant.
  asmjit::Operand source(llvm::Value* value, unsigned bytes, const x86::Gpq& scratch);
  asmjit::Operand source(llvm::Value* value, const x86::Xmm& scratch);
  /// May use rcx and rdx.
  x86::Mem memory_at(const Address& address, unsigned bytes);
  /// Where to compute a result: its home, or else rax or the first real scratch register.
  x86::Gpq integer_target(const llvm::Value& result) const;
  x86::Xmm real_target(const llvm::Value& result) const;
  template <typename Register>
  void define(const llvm::Value& result, const Register& computed) {
    move(homes_.of(&result), Location::of(computed));
  }

  // control.cpp
  void find_shortcuts();
  Moves moves_for_phis(llvm::BasicBlock* from, llvm::BasicBlock* to);
  Label way_to(llvm::BasicBlock* to);
  void go_to(llvm::BasicBlock* to);
  bool comes_next(llvm::BasicBlock* to);
  void branch(llvm::BranchInst& branch);
  void select_case(llvm::SwitchInst& choice);
  void search_cases(std::span<const std::pair<std::int32_t, Label>> cases, const Label& otherwise);
  /// Sets the flags, and gives the condition that holds if the value is true.
  x86::CondCode test(llvm::Value* condition);
  x86::CondCode compare_integers(llvm::CmpInst::Predicate relation, llvm::Value* left, llvm::Value* right);
  x86::CondCode compare_reals(llvm::FCmpInst& comparison);
  void define_truth(const llvm::Value& result, x86::CondCode condition);
  void select(llvm::SelectInst& select);

  // calls.cpp
  void call(llvm::CallInst& call);
  void take_exit(llvm::CallInst& call);
  void write_exit_path();

  // memory.cpp
  void load(llvm::LoadInst& load);
  void store(llvm::StoreInst& store);
  void update(llvm::AtomicRMWInst& update);
  void compare_and_exchange(llvm::AtomicCmpXchgInst& exchange);
  void compute_address(llvm::GetElementPtrInst& step);
  void prefetch(llvm::IntrinsicInst& call);

  // integers.cpp
  void compute_integer(llvm::BinaryOperator& operation);
  void shift(llvm::BinaryOperator& operation);
  void divide(llvm::BinaryOperator& operation);
  void divide_by_constant(llvm::BinaryOperator& operation, const llvm::APInt& divisor);
  void resize(llvm::CastInst& cast);
  void cut_to_size(const x86::Gpq& target, const x86::Gpq& from, const llvm::Type* type);
  void call_intrinsic(llvm::IntrinsicInst& call);
  void choose_integer(llvm::IntrinsicInst& call, llvm::CmpInst::Predicate keeps_first);
  void count_bits(llvm::IntrinsicInst& call, asmjit::InstId operation, bool is_available);

  // reals.cpp
  void compute_real(llvm::BinaryOperator& operation);
  void change_sign(llvm::Instruction& operation, asmjit::InstId bit_operation);
  void convert_real(llvm::CastInst& cast);
  void call_real_intrinsic(llvm::IntrinsicInst& call);
  void choose_real(llvm::IntrinsicInst& call, bool wants_less);
  void truncate_real(llvm::IntrinsicInst& call);

  llvm::Function& function_;
  const Schedule schedule_;
  llvm::DenseMap<const llvm::Value*, std::uint32_t> variables_;
  const Homes homes_;
  const std::uint32_t frame_bytes_;

  Assembly assembly_;
  x86::Assembler& as_ = assembly_.assembler();
  MachineCode result_;
  /// Each with an offset from its address.
  std::vector<std::pair<Link, std::int64_t>> links_;
  llvm::DenseMap<const llvm::Value*, unsigned> link_numbers_;
  /// What the exits are to be told once all is written.
  std::vector<std::pair<ExitPoint*, std::vector<ExitPoint::Slot>>> exit_slots_;
  /// By block: its label, and the first block with code that it leads to.
  std::vector<Label> labels_;
  std::vector<unsigned> shortcuts_;
  unsigned block_ = 0;
  unsigned next_block_ = 0;
  std::vector<std::pair<Label, std::function<void()>>> asides_;
  Label exit_path_;
};

/// Refuses what this processor lacks.
void require(bool is_available);
inline const asmjit::CpuFeatures::X86& features() { return asmjit::CpuInfo::host().features().x86(); }

}  // namespace cojvm::jit::direct
