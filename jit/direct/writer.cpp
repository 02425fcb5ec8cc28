// The walk over a function, and its frame.

#include "jit/direct/writer.hpp"

#include <llvm/IR/InstIterator.h>

namespace cojvm::jit {

MachineCode generate_directly(llvm::Function& function) { return direct::Writer(function).write(); }

namespace direct {
namespace {

using llvm::Instruction;

constexpr std::uint32_t kWordBytes = 8;
constexpr std::uint32_t kStackAlignment = 16;
constexpr unsigned kArgumentsInRegisters = 6;
constexpr float kFrequencyOfAlignedLoops = 2;

std::uint32_t aligned_frame(const Homes& homes) {
  const std::uint32_t pushed = (homes.kept_registers().size() + 1) * kWordBytes;
  return llvm::alignTo(homes.end_of_slots() + pushed, kStackAlignment) - pushed;
}

}  // namespace

void require(bool is_available) {
  if (!is_available) throw Refusal{"needs an instruction that this processor lacks"};
}

Writer::Writer(llvm::Function& function)
    : function_(function),
      schedule_(function),
      homes_(function, schedule_, place_variables()),
      frame_bytes_(aligned_frame(homes_)) {}

/// Returns where they end.
std::uint32_t Writer::place_variables() {
  std::uint32_t end = 0;
  std::vector<const llvm::AllocaInst*> variables;
  for (const Instruction& instruction : llvm::instructions(function_)) {
    if (const auto* variable = llvm::dyn_cast<llvm::AllocaInst>(&instruction)) variables.push_back(variable);
    if (!is_real_call(instruction)) continue;
    const unsigned arguments = llvm::cast<llvm::CallInst>(instruction).arg_size();
    if (arguments > kArgumentsInRegisters) end = std::max(end, (arguments - kArgumentsInRegisters) * kWordBytes);
  }
  for (const llvm::AllocaInst* variable : variables) {
    variables_[variable] = end;
    end += llvm::alignTo(variable->getAllocationSize(function_.getDataLayout())->getFixedValue(), kWordBytes);
  }
  return end;
}

MachineCode Writer::write() {
  const std::vector<Schedule::Block>& blocks = schedule_.blocks();
  find_shortcuts();
  enter();
  for (block_ = 0; block_ < blocks.size(); block_ = next_block_) {
    next_block_ = block_ + 1;
    while (next_block_ < blocks.size() && shortcuts_[next_block_] != next_block_) ++next_block_;
    const auto comes_back = [&](const Schedule::Edge& edge) {
      return edge.from >= block_ && blocks[edge.from].frequency >= kFrequencyOfAlignedLoops;
    };
    if (llvm::any_of(blocks[block_].ways_in, comes_back)) as_.align(asmjit::AlignMode::kCode, kStackAlignment);
    as_.bind(labels_[block_]);
    for (Instruction* instruction : homes_.instructions_of(block_)) {
      mark_site(*instruction);
      write(*instruction);
      if (is_exit_call(*instruction)) break;
    }
  }
  while (!asides_.empty()) {
    for (const auto& [label, body] : std::exchange(asides_, {})) {
      as_.bind(label);
      body();
    }
  }
  write_exit_path();
  for (auto& [exit, slots] : exit_slots_) exit->slots = std::move(slots);
  const std::span<const std::byte> bytes = assembly_.bytes();
  result_.bytes.assign(bytes.begin(), bytes.end());
  return std::move(result_);
}

void Writer::enter() {
  static constexpr std::array kParameters{x86::rdi, x86::rsi, x86::rdx};
  for (const x86::Gpq& kept : homes_.kept_registers()) as_.push(kept);
  if (frame_bytes_ != 0) as_.sub(x86::rsp, frame_bytes_);
  Moves moves;
  for (const llvm::Argument& argument : function_.args())
    moves.push_back({homes_.of(&argument), Location::of(kParameters.at(argument.getArgNo()))});
  move_all(std::move(moves));
}

void Writer::leave() {
  if (frame_bytes_ != 0) as_.add(x86::rsp, frame_bytes_);
  for (const x86::Gpq& kept : llvm::reverse(homes_.kept_registers())) as_.pop(kept);
  as_.ret();
}

void Writer::write(Instruction& instruction) {
  using llvm::cast;
  if (auto* operation = llvm::dyn_cast<llvm::BinaryOperator>(&instruction))
    return operation->getType()->isFloatingPointTy() ? compute_real(*operation) : compute_integer(*operation);
  switch (instruction.getOpcode()) {
    case Instruction::Load:
      return load(cast<llvm::LoadInst>(instruction));
    case Instruction::Store:
      return store(cast<llvm::StoreInst>(instruction));
    case Instruction::AtomicRMW:
      return update(cast<llvm::AtomicRMWInst>(instruction));
    case Instruction::AtomicCmpXchg:
      return compare_and_exchange(cast<llvm::AtomicCmpXchgInst>(instruction));
    case Instruction::ExtractValue: {
      auto* exchange = cast<llvm::AtomicCmpXchgInst>(instruction.getOperand(0));
      return define_truth(instruction,
                          compare_integers(llvm::CmpInst::ICMP_EQ, exchange->getCompareOperand(), exchange));
    }
    case Instruction::Fence: {
      // The processor keeps every other order by itself.
      const auto& fence = cast<llvm::FenceInst>(instruction);
      if (fence.getOrdering() == llvm::AtomicOrdering::SequentiallyConsistent &&
          fence.getSyncScopeID() != llvm::SyncScope::SingleThread) {
        as_.mfence();
      }
      return;
    }
    case Instruction::GetElementPtr:
      return compute_address(cast<llvm::GetElementPtrInst>(instruction));
    case Instruction::ICmp:
      return define_truth(instruction, compare_integers(cast<llvm::ICmpInst>(instruction).getPredicate(),
                                                        instruction.getOperand(0), instruction.getOperand(1)));
    case Instruction::FCmp:
      return define_truth(instruction, compare_reals(cast<llvm::FCmpInst>(instruction)));
    case Instruction::Select:
      return select(cast<llvm::SelectInst>(instruction));
    case Instruction::Trunc:
    case Instruction::SExt:
    case Instruction::PtrToInt:
      return resize(cast<llvm::CastInst>(instruction));
    case Instruction::BitCast:
    case Instruction::SIToFP:
    case Instruction::FPExt:
    case Instruction::FPTrunc:
      return convert_real(cast<llvm::CastInst>(instruction));
    case Instruction::FNeg:
      return change_sign(instruction, x86::Inst::kIdXorps);
    case Instruction::Call:
      return call(cast<llvm::CallInst>(instruction));
    case Instruction::Br:
      return branch(cast<llvm::BranchInst>(instruction));
    case Instruction::Switch:
      return select_case(cast<llvm::SwitchInst>(instruction));
    case Instruction::Ret:
      move(Location::of(x86::rax), where(instruction.getOperand(0)));
      return leave();
    case Instruction::Unreachable:
      as_.ud2();
      return;
    default:
      throw Refusal{fmt::format("has the instruction {}", instruction.getOpcodeName())};
  }
}

void Writer::mark_site(const Instruction& instruction) {
  const unsigned line = instruction.getDebugLoc() ? instruction.getDebugLoc().getLine() : 0;
  if (line != 0 && (result_.marks.empty() || result_.marks.back().site != line - 1))
    result_.marks.push_back({static_cast<std::uint32_t>(as_.offset()), line - 1});
}

Label Writer::aside(std::function<void()> body) { return asides_.emplace_back(as_.newLabel(), std::move(body)).first; }

}  // namespace direct
}  // namespace cojvm::jit
