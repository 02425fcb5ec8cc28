// A check that fails before the loop has done nothing wrong: the interpreter takes over at the header, and meets the
// real failure, if there is one, in its turn.

#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/Dominators.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>

#include "jit/frontend/emitter.hpp"
#include "jit/frontend/placeholders.hpp"
#include "jit/passes/counted_loop.hpp"
#include "jit/passes/passes.hpp"

namespace cojvm::jit {
namespace {

using llvm::BasicBlock;
using llvm::BranchInst;
using llvm::Instruction;
using llvm::Value;

class LoopHoister {
 public:
  LoopHoister(llvm::Loop& loop, llvm::LoopInfo& loops, llvm::DominatorTree& dominators)
      : loop_(loop), loops_(loops), dominators_(dominators), ir_(*loop.getHeader()->getModule()) {}

  void run() {
    if (loop_.getLoopPreheader() == nullptr || loop_.getLoopLatch() == nullptr) return;
    find_entry_exit();
    find_writes();
    for (BasicBlock* block : blocks_of_every_iteration()) {
      hoist_invariants(*block);
      visit_terminator(*block);
    }
    if (!counted_) return;
    if (entry_exit_ != nullptr) hoist_range_checks();
    if (loop_.isInnermost() && !writes_anything_) remove_polls();
  }

 private:
  /// An int that is `first + step * k`, wrapping, in iteration k.
  struct Linear {
    Value* first;
    Value* step;
  };

  void find_entry_exit() {
    const BasicBlock* before = loop_.getLoopPreheader()->getSinglePredecessor();
    if (before != nullptr && before->getTerminator()->hasMetadata(kLoopEntry)) {
      entry_exit_ = before->getTerminator()->getSuccessor(1);
    }
    may_hoist_loads_ = entry_exit_ != nullptr;
  }

  void find_writes() {
    for (BasicBlock* block : loop_.blocks()) {
      for (const Instruction& instruction : *block) {
        const auto* call = llvm::dyn_cast<llvm::CallInst>(&instruction);
        if (!instruction.mayWriteToMemory() || (call != nullptr && call->onlyAccessesInaccessibleMemory())) continue;
        const llvm::MDNode* tag = instruction.getMetadata(llvm::LLVMContext::MD_tbaa);
        writes_anything_ |= tag == nullptr;
        written_.insert(tag);
      }
    }
  }

  std::vector<BasicBlock*> blocks_of_every_iteration() const {
    std::vector<BasicBlock*> chain{loop_.getLoopLatch()};
    while (chain.back() != loop_.getHeader()) chain.push_back(dominators_[chain.back()]->getIDom()->getBlock());
    std::ranges::reverse(chain);
    std::erase_if(chain, [&](const BasicBlock* block) { return loops_.getLoopFor(block) != &loop_; });
    return chain;
  }

  bool can_hoist(const Instruction& instruction) const {
    if (llvm::isa<llvm::PHINode>(instruction) || !loop_.hasLoopInvariantOperands(&instruction)) return false;
    if (const auto* load = llvm::dyn_cast<llvm::LoadInst>(&instruction)) {
      const llvm::MDNode* tag = load->getMetadata(llvm::LLVMContext::MD_tbaa);
      const bool is_unchanged = load->hasMetadata(llvm::LLVMContext::MD_invariant_load) ||
                                (tag != nullptr && !writes_anything_ && !written_.contains(tag));
      return may_hoist_loads_ && load->isSimple() && is_unchanged;
    }
    const auto* call = llvm::dyn_cast<llvm::CallInst>(&instruction);
    if (call != nullptr && call->doesNotAccessMemory()) return may_hoist_loads_;
    return !instruction.mayReadOrWriteMemory() && llvm::isSafeToSpeculativelyExecute(&instruction);
  }

  void hoist_invariants(BasicBlock& block) {
    for (Instruction& instruction : llvm::make_early_inc_range(block)) {
      if (can_hoist(instruction)) instruction.moveBefore(loop_.getLoopPreheader()->getTerminator());
    }
  }

  void visit_terminator(BasicBlock& block) {
    if (!loop_.isLoopExiting(&block)) return;
    auto* branch = llvm::dyn_cast<BranchInst>(block.getTerminator());
    if (branch == nullptr) {
      may_hoist_loads_ = false;
      return;
    }
    Value* condition = branch->getCondition();
    const bool stays_if_true = loop_.contains(branch->getSuccessor(0));
    const bool is_guard = is_cold_exit(*branch->getSuccessor(stays_if_true ? 1 : 0));
    if (condition == ir_.getInt1(stays_if_true)) return;

    if (loop_.isLoopInvariant(condition)) {
      may_hoist_loads_ &= is_guard;
      if (!is_guard || entry_exit_ == nullptr) return;
      ir_.SetInsertPoint(loop_.getLoopPreheader()->getTerminator());
      require_on_entry(stays_if_true ? condition : ir_.CreateNot(condition));
      return branch->setCondition(ir_.getInt1(stays_if_true));
    }
    const auto* comparison = llvm::dyn_cast<llvm::ICmpInst>(condition);
    if (is_guard && stays_if_true && comparison != nullptr && comparison->getPredicate() == llvm::CmpInst::ICMP_ULT) {
      range_checks_.push_back(branch);
    } else if (const auto counted = match_counted_loop(loop_, block); !counted_ && counted &&
                                                                      counted->limit->getType()->isIntegerTy(32) &&
                                                                      loop_.isLoopInvariant(counted->limit)) {
      counted_ = counted;
    }
  }

  void require_on_entry(Value* condition) {
    BasicBlock* block = loop_.getLoopPreheader();
    BasicBlock* rest = llvm::SplitBlock(block, block->getTerminator(), &dominators_, &loops_);
    block->getTerminator()->eraseFromParent();
    ir_.SetInsertPoint(block);
    ir_.CreateCondBr(condition, rest, entry_exit_, ir_.weights(1 << 20, 1));
    ir_.SetInsertPoint(rest->getTerminator());
  }

  std::optional<Linear> linear_form(Value* value) {
    if (loop_.isLoopInvariant(value)) return Linear{value, ir_.getInt32(0)};
    if (auto* phi = llvm::dyn_cast<llvm::PHINode>(value)) {
      Value* step = induction_step(loop_, *phi);
      if (step == nullptr) return std::nullopt;
      return Linear{phi->getIncomingValueForBlock(loop_.getLoopPreheader()), step};
    }
    const auto* operation = llvm::dyn_cast<llvm::BinaryOperator>(value);
    if (operation == nullptr) return std::nullopt;
    const Instruction::BinaryOps op = operation->getOpcode();
    const bool is_sum = op == Instruction::Add || op == Instruction::Sub;
    if (!is_sum && op != Instruction::Mul && op != Instruction::Shl) return std::nullopt;
    std::optional<Linear> left = linear_form(operation->getOperand(0));
    std::optional<Linear> right = left ? linear_form(operation->getOperand(1)) : std::nullopt;
    if (!right) return std::nullopt;
    if (op == Instruction::Mul && left->step == ir_.getInt32(0)) std::swap(left, right);
    if (!is_sum && right->step != ir_.getInt32(0)) return std::nullopt;
    return Linear{ir_.CreateBinOp(op, left->first, right->first),
                  ir_.CreateBinOp(op, left->step, is_sum ? right->step : right->first)};
  }

  Value* widen(Value* value) { return ir_.CreateSExt(value, ir_.getInt64Ty()); }

  /// How often the test passes. Requires that the index does not wrap before it fails.
  Value* trip_count() {
    const auto [index, offset, step, predicate, limit, test, passed] = *counted_;
    Value* start =
        widen(ir_.CreateAdd(index->getIncomingValueForBlock(loop_.getLoopPreheader()), ir_.getInt32(offset)));
    const bool is_strict = llvm::CmpInst::isStrictPredicate(predicate);
    Value* span = step > 0 ? ir_.CreateSub(widen(limit), start) : ir_.CreateSub(start, widen(limit));
    span = ir_.CreateAdd(span, ir_.getInt64(std::abs(step) - (is_strict ? 1 : 0)));
    Value* trips = ir_.CreateUDiv(ir_.CreateBinaryIntrinsic(llvm::Intrinsic::smax, span, ir_.getInt64(0)),
                                  ir_.getInt64(std::abs(step)));
    if (std::abs(step) != 1 || !is_strict) {
      Value* end = ir_.CreateAdd(start, ir_.CreateMul(trips, ir_.getInt64(step)));
      require_on_entry(ir_.CreateICmpEQ(end, widen(ir_.CreateTrunc(end, ir_.getInt32Ty()))));
    }
    auto* next = llvm::cast<Instruction>(index->getIncomingValueForBlock(loop_.getLoopLatch()));
    if (offset == 0 && dominators_.dominates(passed, next->getParent())) next->setHasNoSignedWrap(true);
    return trips;
  }

  void hoist_range_checks() {
    ir_.SetInsertPoint(loop_.getLoopPreheader()->getTerminator());
    Value* trips = trip_count();
    for (BranchInst* check : range_checks_) {
      const auto* comparison = llvm::cast<llvm::ICmpInst>(check->getCondition());
      Value* index = comparison->getOperand(0);
      Value* length = comparison->getOperand(1);
      if (!index->getType()->isIntegerTy(32) || !loop_.isLoopInvariant(length)) continue;
      const std::optional<Linear> linear = linear_form(index);
      if (!linear) continue;

      const bool follows_test = dominators_.properlyDominates(counted_->test->getParent(), check->getParent());
      Value* last_iteration = follows_test ? ir_.CreateSub(trips, ir_.getInt64(1)) : trips;
      const Linear wide{widen(linear->first), widen(linear->step)};
      Value* last = ir_.CreateAdd(wide.first, ir_.CreateMul(wide.step, last_iteration));
      Value* bound = ir_.CreateZExt(length, ir_.getInt64Ty());
      require_on_entry(ir_.CreateOr(ir_.CreateIsNeg(last_iteration), ir_.CreateAnd(ir_.CreateICmpULT(wide.first, bound),
                                                                                   ir_.CreateICmpULT(last, bound))));
      check->setCondition(ir_.getTrue());
      address_without_wrapping(index, wide, check->getSuccessor(0));
    }
  }

  /// The index is now known not to wrap, which the vectoriser could not have proved.
  void address_without_wrapping(Value* index, const Linear& wide, const BasicBlock* checked) {
    for (llvm::User* user : index->users()) {
      auto* extension = llvm::dyn_cast<llvm::ZExtInst>(user);
      if (extension == nullptr || !loop_.contains(extension) ||
          !dominators_.dominates(checked, extension->getParent())) {
        continue;
      }
      Emitter ir(extension);
      extension->replaceAllUsesWith(ir.CreateNSWAdd(wide.first, ir.CreateNSWMul(wide.step, iteration_number())));
    }
  }

  Value* iteration_number() {
    if (iteration_ != nullptr) return iteration_;
    Emitter ir(&loop_.getHeader()->front());
    iteration_ = ir.CreatePHI(ir.getInt64Ty(), 2);
    ir.SetInsertPoint(loop_.getLoopLatch()->getTerminator());
    iteration_->addIncoming(ir.getInt64(0), loop_.getLoopPreheader());
    iteration_->addIncoming(ir.CreateAdd(iteration_, ir.getInt64(1), "", true, true), loop_.getLoopLatch());
    return iteration_;
  }

  void remove_polls() {
    // Without the entry's check, only the simplest loop is sure to end.
    const bool may_wrap = std::abs(counted_->step) != 1 || !llvm::CmpInst::isStrictPredicate(counted_->predicate);
    if (may_wrap && entry_exit_ == nullptr) return;
    for (Instruction& instruction : llvm::make_early_inc_range(*loop_.getHeader())) {
      if (as_call_of(&instruction, kPoll) != nullptr) instruction.eraseFromParent();
    }
  }

  llvm::Loop& loop_;
  llvm::LoopInfo& loops_;
  llvm::DominatorTree& dominators_;
  Emitter ir_;
  BasicBlock* entry_exit_ = nullptr;
  llvm::SmallPtrSet<const llvm::MDNode*, 8> written_;
  bool writes_anything_ = false;
  /// False once the loop may have ended on an unchanging condition, which later loads may rely on.
  bool may_hoist_loads_ = false;
  std::optional<CountedLoop> counted_;
  std::vector<BranchInst*> range_checks_;
  llvm::PHINode* iteration_ = nullptr;
};

}  // namespace

bool is_cold_exit(const BasicBlock& block) {
  // Making exits dedicated to a loop may have put empty blocks in the way.
  const BasicBlock* last = &block;
  while (last->size() == 1 && last->getSingleSuccessor() != nullptr && last->getSingleSuccessor() != last &&
         last->getSingleSuccessor() != &block) {
    last = last->getSingleSuccessor();
  }
  const Instruction* call = last->getTerminator()->getPrevNode();
  return call != nullptr && as_call_of(const_cast<Instruction*>(call), kColdExit) != nullptr;
}

void hoist_checks(llvm::Function& function) {
  llvm::DominatorTree dominators(function);
  llvm::LoopInfo loops(dominators);
  const auto outermost_first = loops.getLoopsInPreorder();
  for (llvm::Loop* loop : llvm::reverse(outermost_first)) LoopHoister(*loop, loops, dominators).run();
}

}  // namespace cojvm::jit
