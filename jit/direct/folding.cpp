#include "jit/direct/folding.hpp"

#include <llvm/IR/IntrinsicInst.h>

#include <bit>

#include "jit/frontend/control_flow.hpp"

namespace cojvm::jit::direct {
namespace {

using llvm::Instruction;
using llvm::Value;

/// Small enough that a few add up within 32 bits.
constexpr std::int64_t kMaxOffset = 1 << 24;

/// Null if the instruction is no free conversion.
Value* converted_by(Instruction& instruction) {
  switch (instruction.getOpcode()) {
    case Instruction::ZExt:
    case Instruction::IntToPtr:
    case Instruction::Freeze:
      return instruction.getOperand(0);
    case Instruction::PtrToInt:
      return instruction.getType()->isIntegerTy(64) ? instruction.getOperand(0) : nullptr;
    case Instruction::ExtractValue:
      // A compare-and-exchange leaves only the value that it found.
      return llvm::cast<llvm::ExtractValueInst>(instruction).getIndices()[0] == 0 ? instruction.getOperand(0) : nullptr;
    default:
      return nullptr;
  }
}

bool is_used_as_address(const llvm::Use& use) {
  const llvm::User* user = use.getUser();
  if (llvm::isa<llvm::StoreInst>(user)) return use.getOperandNo() == llvm::StoreInst::getPointerOperandIndex();
  const auto* intrinsic = llvm::dyn_cast<llvm::IntrinsicInst>(user);
  if (intrinsic != nullptr) return intrinsic->getIntrinsicID() == llvm::Intrinsic::prefetch;
  return llvm::isa<llvm::LoadInst, llvm::GetElementPtrInst, llvm::AtomicRMWInst, llvm::AtomicCmpXchgInst>(user) &&
         use.getOperandNo() == 0;
}

bool is_folded_step(llvm::GetElementPtrInst& step) {
  if (!llvm::all_of(step.uses(), is_used_as_address)) return false;
  return step_of(step).index == nullptr || address_of(step.getPointerOperand()).index == nullptr;
}

bool is_folded_comparison(const Instruction& comparison) {
  if (!comparison.hasOneUse()) return false;
  const llvm::Use& use = *comparison.use_begin();
  const auto* user = llvm::cast<Instruction>(use.getUser());
  return llvm::isa<llvm::BranchInst, llvm::SelectInst>(user) && use.getOperandNo() == 0 &&
         user->getParent() == comparison.getParent();
}

// Nothing may come between the load and the branch that now makes it.
bool is_folded_load(const Instruction& load) {
  const Instruction* next = load.getNextNode();
  return llvm::isa<llvm::ICmpInst>(next) && load.hasOneUse() && load.user_back() == next &&
         llvm::isa<llvm::BranchInst>(next->getNextNode()) && next->hasOneUse() &&
         next->user_back() == next->getNextNode();
}

}  // namespace

Value* root_of(Value* value) {
  const auto* constant = llvm::dyn_cast<llvm::ConstantExpr>(value);
  if (constant != nullptr && constant->getOpcode() == Instruction::PtrToInt && constant->getType()->isIntegerTy(64))
    return constant->getOperand(0);
  while (auto* instruction = llvm::dyn_cast<Instruction>(value)) {
    Value* converted = converted_by(*instruction);
    if (converted == nullptr) break;
    value = converted;
  }
  return value;
}

bool is_folded(Instruction& instruction) {
  switch (instruction.getOpcode()) {
    case Instruction::GetElementPtr:
      return is_folded_step(llvm::cast<llvm::GetElementPtrInst>(instruction));
    case Instruction::ICmp:
    case Instruction::FCmp:
      return is_folded_comparison(instruction);
    case Instruction::Load:
      return is_folded_load(instruction);
    case Instruction::Alloca:
      return true;
    default:
      return converted_by(instruction) != nullptr;
  }
}

Address step_of(llvm::GetElementPtrInst& step) {
  if (step.getNumIndices() != 1) throw Refusal{"has an address of several steps"};
  const unsigned shift = std::countr_zero(bytes_of(step.getSourceElementType()));
  Value* index = step.getOperand(1);
  if (const auto* known = llvm::dyn_cast<llvm::ConstantInt>(index)) {
    const std::int64_t steps = known->getSExtValue();
    if (steps > -kMaxOffset && steps < kMaxOffset)
      return {.base = step.getPointerOperand(), .offset = static_cast<std::int32_t>(steps * (1 << shift))};
  }
  if (!index->getType()->isIntegerTy(64)) throw Refusal{"has a narrow index"};
  return {step.getPointerOperand(), index, shift};
}

Address address_of(Value* pointer) {
  auto* step = llvm::dyn_cast<llvm::GetElementPtrInst>(pointer);
  if (step == nullptr || !is_folded_step(*step)) return {pointer};
  const Address own = step_of(*step);
  Address all = address_of(own.base);
  all.offset += own.offset;
  if (own.index != nullptr) {
    all.index = own.index;
    all.shift = own.shift;
  }
  return all;
}

void for_each_input(Value* value, llvm::function_ref<void(Value*)> visit) {
  if (llvm::isa<llvm::Argument>(value)) return visit(value);
  auto* instruction = llvm::dyn_cast<Instruction>(value);
  if (instruction == nullptr) return;
  if (!is_folded(*instruction)) return visit(value);
  for (Value* operand : instruction->operands()) for_each_input(operand, visit);
}

unsigned bytes_of(const llvm::Type* type) {
  if (type->isPointerTy() || type->isDoubleTy()) return 8;
  if (type->isFloatTy()) return 4;
  const unsigned bits = type->isIntegerTy() ? type->getIntegerBitWidth() : 0;
  if (bits == 1) return 1;
  if (bits < 8 || bits > 64 || !std::has_single_bit(bits)) throw Refusal{"has a value that fits no register"};
  return bits / 8;
}

}  // namespace cojvm::jit::direct
