#include "jit/passes/doubts.hpp"

#include <llvm/Analysis/ValueTracking.h>

#include "jit/frontend/emitter.hpp"
#include "jit/frontend/placeholders.hpp"

namespace cojvm::jit {
namespace {

using llvm::Value;

/// The object that the value compares with null, if it does.
const Value* compared_with_null(const Value& value) {
  const auto* comparison = llvm::dyn_cast<llvm::ICmpInst>(&value);
  if (comparison == nullptr) return nullptr;
  for (const unsigned side : {0, 1}) {
    if (llvm::isa<llvm::ConstantPointerNull>(comparison->getOperand(side))) return comparison->getOperand(1 - side);
  }
  return nullptr;
}

}  // namespace

void Doubts::note_branch(llvm::Instruction& terminator) {
  for (Value* condition : terminator.operand_values()) note_tests_in(*condition);
}

/// The front end learns nothing about an object from a value that has passed through a phi or through memory.
void Doubts::note_tests_in(Value& value) {
  auto* instruction = llvm::dyn_cast<llvm::Instruction>(&value);
  if (instruction == nullptr || llvm::isa<llvm::PHINode>(value) || !seen_.insert(&value).second) return;
  if (const Value* object = compared_with_null(value)) {
    may_be_null_.insert(object);
  } else if (const auto* load = llvm::dyn_cast<llvm::LoadInst>(instruction)) {
    if (const Value* owner = Emitter::class_id_read_by(*load)) may_be_of_other_class_.insert(owner);
  } else if (const llvm::CallInst* test = as_call_of(&value, kIsInstance)) {
    may_be_of_other_class_.insert(test->getArgOperand(0));
  } else {
    for (Value* operand : instruction->operand_values()) note_tests_in(*operand);
  }
}

void Doubts::note_passed(const Value& condition, bool outcome) {
  const Value* object = compared_with_null(condition);
  if (object == nullptr) return;
  const bool is_null = (llvm::cast<llvm::ICmpInst>(condition).getPredicate() == llvm::CmpInst::ICMP_EQ) == outcome;
  if (!is_null) may_be_null_.erase(object);
}

bool Doubts::concern(const llvm::Instruction& instruction) const {
  return llvm::any_of(instruction.operand_values(), [&](const Value* operand) {
    const Value* object = llvm::getUnderlyingObject(operand);
    return !llvm::isa<llvm::Constant>(object) &&
           (may_be_null_.contains(object) || may_be_of_other_class_.contains(object));
  });
}

}  // namespace cojvm::jit
