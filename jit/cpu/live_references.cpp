#include "jit/cpu/live_references.hpp"

#include <llvm/ADT/SetVector.h>
#include <llvm/IR/CFG.h>
#include <llvm/IR/InstIterator.h>

namespace cojvm::jit {
namespace {

using llvm::BasicBlock;
using llvm::CallInst;
using llvm::Instruction;
using llvm::Value;

/// A vector of pointers holds several, and a compare-and-exchange gives one in a pair.
bool holds_pointers(const llvm::Type* type) {
  return type->isPointerTy() || llvm::any_of(type->subtypes(), holds_pointers);
}

bool is_choice(const Value* value) { return llvm::isa<llvm::PHINode, llvm::SelectInst>(value); }

/// Leads from each value to the reference that it was computed from.
class Origins {
 public:
  explicit Origins(llvm::Function& function) {
    llvm::SetVector<Instruction*> derived_choices;
    std::vector<Instruction*> pending;
    for (Instruction& instruction : llvm::instructions(function)) {
      if (is_derivation(&instruction)) pending.push_back(&instruction);
    }
    while (!pending.empty()) {
      Instruction* derived = pending.back();
      pending.pop_back();
      for (llvm::User* user : derived->users()) {
        auto* choice = llvm::cast<Instruction>(user);
        if (is_choice(choice) && derived_choices.insert(choice)) pending.push_back(choice);
      }
    }
    for (Instruction* choice : derived_choices) twins_[choice] = new_twin(*choice);
    for (Instruction* choice : derived_choices) {
      const unsigned first = llvm::isa<llvm::SelectInst>(choice) ? 1 : 0;
      for (unsigned index = first; index < choice->getNumOperands(); ++index) {
        Value* origin = of(choice->getOperand(index));
        if (origin->getType()->isPointerTy()) twins_[choice]->setOperand(index, origin);
      }
    }
  }

  Value* of(Value* value) const {
    while (is_derivation(value)) value = llvm::cast<Instruction>(value)->getOperand(0);
    Instruction* twin = twins_.lookup(value);
    return twin != nullptr ? twin : value;
  }

 private:
  static bool is_derivation(const Value* value) {
    return llvm::isa<llvm::GetElementPtrInst, llvm::PtrToIntInst>(value) && !value->getType()->isVectorTy();
  }

  /// Makes the same choice among origins, which are null so far.
  static Instruction* new_twin(Instruction& choice) {
    auto* null = llvm::ConstantPointerNull::get(llvm::PointerType::getUnqual(choice.getContext()));
    const auto* phi = llvm::dyn_cast<llvm::PHINode>(&choice);
    if (phi == nullptr) return llvm::SelectInst::Create(choice.getOperand(0), null, null, "", choice.getIterator());
    auto* twin = llvm::PHINode::Create(null->getType(), phi->getNumIncomingValues(), "", choice.getIterator());
    for (BasicBlock* from : phi->blocks()) twin->addIncoming(null, from);
    return twin;
  }

  llvm::DenseMap<Value*, Instruction*> twins_;
};

using CallsByBlock = llvm::DenseMap<BasicBlock*, llvm::SmallVector<CallInst*, 1>>;

/// The calls on the ways from a definition to its uses.
llvm::SmallVector<CallInst*, 4> calls_between(Instruction& definition, llvm::SmallVector<Instruction*> uses,
                                              const CallsByBlock& calls) {
  llvm::SmallSetVector<CallInst*, 4> crossed;
  llvm::SmallPtrSet<BasicBlock*, 32> needed_at_end;
  while (!uses.empty()) {
    Instruction* use = uses.pop_back_val();
    BasicBlock* block = use->getParent();
    const bool is_defined_here = block == definition.getParent();
    if (const auto found = calls.find(block); found != calls.end()) {
      for (CallInst* call : found->second) {
        if (call->comesBefore(use) && (!is_defined_here || definition.comesBefore(call))) crossed.insert(call);
      }
    }
    if (is_defined_here) continue;
    for (BasicBlock* before : llvm::predecessors(block)) {
      if (needed_at_end.insert(before).second) uses.push_back(before->getTerminator());
    }
  }
  return crossed.takeVector();
}

}  // namespace

CallsByReference find_live_references(llvm::Function& function, llvm::ArrayRef<CallInst*> calls) {
  const Origins origins(function);
  llvm::MapVector<Instruction*, llvm::SmallVector<Instruction*>> uses;
  for (Instruction& user : llvm::instructions(function)) {
    const auto* phi = llvm::dyn_cast<llvm::PHINode>(&user);
    for (const llvm::Use& operand : user.operands()) {
      auto* origin = llvm::dyn_cast<Instruction>(origins.of(operand.get()));
      if (origin == nullptr || !holds_pointers(origin->getType()) || llvm::isa<llvm::AllocaInst>(origin)) continue;
      uses[origin].push_back(phi != nullptr ? phi->getIncomingBlock(operand)->getTerminator() : &user);
    }
  }

  CallsByBlock calls_by_block;
  for (CallInst* call : calls) calls_by_block[call->getParent()].push_back(call);
  CallsByReference live;
  for (auto& [reference, places] : uses) {
    auto crossed = calls_between(*reference, std::move(places), calls_by_block);
    if (!crossed.empty()) live[reference] = std::move(crossed);
  }
  return live;
}

}  // namespace cojvm::jit
