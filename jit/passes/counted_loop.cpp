#include "jit/passes/counted_loop.hpp"

#include <llvm/IR/PatternMatch.h>

namespace cojvm::jit {

using namespace llvm::PatternMatch;
using llvm::CmpInst;
using llvm::Value;

Value* induction_step(const llvm::Loop& loop, const llvm::PHINode& phi) {
  if (phi.getParent() != loop.getHeader() || loop.getLoopLatch() == nullptr) return nullptr;
  Value* next = phi.getIncomingValueForBlock(loop.getLoopLatch());
  Value* step = nullptr;
  llvm::ConstantInt* decrement = nullptr;
  if (match(next, m_c_Add(m_Specific(&phi), m_Value(step)))) return loop.isLoopInvariant(step) ? step : nullptr;
  if (match(next, m_Sub(m_Specific(&phi), m_ConstantInt(decrement)))) return llvm::ConstantExpr::getNeg(decrement);
  return nullptr;
}

std::optional<CountedLoop> match_counted_loop(const llvm::Loop& loop, llvm::BasicBlock& block) {
  auto* test = llvm::dyn_cast<llvm::BranchInst>(block.getTerminator());
  if (test == nullptr || !test->isConditional() || !loop.isLoopExiting(&block)) return std::nullopt;
  const auto* comparison = llvm::dyn_cast<llvm::ICmpInst>(test->getCondition());
  if (comparison == nullptr || !comparison->isSigned()) return std::nullopt;
  const bool stays_if_true = loop.contains(test->getSuccessor(0));

  for (const unsigned side : {0, 1}) {
    Value* tested = comparison->getOperand(side);
    llvm::ConstantInt* offset = nullptr;
    if (Value* base = nullptr; match(tested, m_Add(m_Value(base), m_ConstantInt(offset)))) tested = base;
    auto* index = llvm::dyn_cast<llvm::PHINode>(tested);
    const auto* step = index ? llvm::dyn_cast_or_null<llvm::ConstantInt>(induction_step(loop, *index)) : nullptr;
    if (step == nullptr || step->isZero()) continue;

    CmpInst::Predicate predicate = stays_if_true ? comparison->getPredicate() : comparison->getInversePredicate();
    if (side == 1) predicate = CmpInst::getSwappedPredicate(predicate);
    if (step->isNegative() != (predicate == CmpInst::ICMP_SGT || predicate == CmpInst::ICMP_SGE)) continue;
    return CountedLoop{.index = index,
                       .offset = offset != nullptr ? offset->getSExtValue() : 0,
                       .step = step->getSExtValue(),
                       .predicate = predicate,
                       .limit = comparison->getOperand(1 - side),
                       .test = test,
                       .passed = test->getSuccessor(stays_if_true ? 0 : 1)};
  }
  return std::nullopt;
}

}  // namespace cojvm::jit
