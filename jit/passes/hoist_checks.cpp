// A check that fails before the loop has done nothing wrong: the interpreter takes over at the header, and meets the
// real failure, if there is one, in its turn.
//
// A load may leave the loop only if all that makes it safe holds before the loop. Its checks need not lie on the way of
// every iteration: an inner loop may make them, or each arm of a branch. So every branch that stays in the loop casts
// doubt on the objects that it tests, and nothing that touches a doubtful object is moved.

#include <llvm/Analysis/LoopIterator.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/Dominators.h>
#include <llvm/IR/PatternMatch.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>

#include "jit/frontend/emitter.hpp"
#include "jit/frontend/placeholders.hpp"
#include "jit/passes/counted_loop.hpp"
#include "jit/passes/doubts.hpp"
#include "jit/passes/passes.hpp"

namespace cojvm::jit {
namespace {

using namespace llvm::PatternMatch;
using llvm::BasicBlock;
using llvm::BranchInst;
using llvm::Instruction;
using llvm::Value;

/// Small enough that no sum of offsets and distances overflows 64 bits.
constexpr std::int64_t kMaxOffset = 1 << 20;

class LoopHoister {
 public:
  LoopHoister(llvm::Loop& loop, llvm::LoopInfo& loops, llvm::DominatorTree& dominators)
      : loop_(loop), loops_(loops), dominators_(dominators), ir_(*loop.getHeader()->getModule()) {}

  void run() {
    if (loop_.getLoopPreheader() == nullptr || loop_.getLoopLatch() == nullptr) return;
    find_entry_exit();
    find_writes();
    llvm::LoopBlocksRPO blocks(&loop_);
    blocks.perform(&loops_);
    for (BasicBlock* block : blocks) {
      if (is_in_every_iteration(*block)) {
        hoist_invariants(*block);
        visit_terminator(*block);
      }
      doubts_.note_branch(*block->getTerminator());
    }
    if (!counted_) return;
    if (entry_exit_ != nullptr) hoist_range_checks();
    if (loop_.isInnermost() && !writes_anything_ && !calls_out_) remove_polls();
  }

 private:
  /// An int that is `first + step * k`, wrapping, in iteration k.
  struct Linear {
    Value* first;
    Value* step;
  };

  /// A guard of `excuse || base + offset < length`, unsigned. Only what an inner loop has hoisted has an excuse.
  struct RangeCheck {
    BranchInst* branch;
    bool stays_if_true;
    Value* index;
    std::int64_t offset;
  };

  /// Checks that differ only in their offsets, as those of `a[i - 1]` and `a[i + 1]` do.
  struct Range {
    Value* base;
    Value* length;
    Value* excuse;
    bool follows_test;
    std::vector<RangeCheck> checks;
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
        calls_out_ |= call != nullptr && call->getCalledFunction() == nullptr && !call->doesNotAccessMemory();
        if (!instruction.mayWriteToMemory() || (call != nullptr && call->onlyAccessesInaccessibleMemory())) continue;
        const llvm::MDNode* tag = instruction.getMetadata(llvm::LLVMContext::MD_tbaa);
        writes_anything_ |= tag == nullptr;
        written_.insert(tag);
      }
    }
  }

  bool is_in_every_iteration(const BasicBlock& block) const {
    return loops_.getLoopFor(&block) == &loop_ && dominators_.dominates(&block, loop_.getLoopLatch());
  }

  bool can_hoist(const Instruction& instruction) const {
    if (llvm::isa<llvm::PHINode>(instruction) || !loop_.hasLoopInvariantOperands(&instruction)) return false;
    if (const auto* load = llvm::dyn_cast<llvm::LoadInst>(&instruction)) {
      const llvm::MDNode* tag = load->getMetadata(llvm::LLVMContext::MD_tbaa);
      const bool is_unchanged = load->hasMetadata(llvm::LLVMContext::MD_invariant_load) ||
                                (tag != nullptr && !writes_anything_ && !written_.contains(tag));
      return may_hoist_loads_ && load->isUnordered() && is_unchanged && !doubts_.concern(*load);
    }
    const auto* call = llvm::dyn_cast<llvm::CallInst>(&instruction);
    if (call != nullptr && call->doesNotAccessMemory()) return may_hoist_loads_ && !doubts_.concern(*call);
    return !instruction.mayReadOrWriteMemory() && llvm::isSafeToSpeculativelyExecute(&instruction);
  }

  void hoist_invariants(BasicBlock& block) {
    for (Instruction& instruction : llvm::make_early_inc_range(block)) {
      if (!can_hoist(instruction)) continue;
      if (&block != after_hoisted_guard_) require_range_of(instruction);
      instruction.moveBefore(loop_.getLoopPreheader()->getTerminator());
    }
  }

  /// An element's own range check comes just before it. If that was not hoisted, it was deduced from a check that may
  /// stay in the loop, as that of `a[0]` is from that of `a[i]`.
  void require_range_of(Instruction& instruction) {
    const std::optional<Emitter::Element> element = Emitter::element_read_by(instruction);
    if (!element) return;
    ir_.SetInsertPoint(loop_.getLoopPreheader()->getTerminator());
    require_on_entry(ir_.CreateICmpULT(element->index, ir_.load_length(element->array)));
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
      doubts_.note_passed(*condition, stays_if_true);
      after_hoisted_guard_ = branch->getSuccessor(stays_if_true ? 0 : 1);
      return branch->setCondition(ir_.getInt1(stays_if_true));
    }
    if (is_guard && stays_if_true && note_range_check(*branch)) return;
    if (is_guard && branch->hasMetadata(kThrowingTest) && note_signed_check(*branch, stays_if_true)) return;
    if (counted_) return;
    const auto counted = match_counted_loop(loop_, block);
    if (counted && counted->limit->getType()->isIntegerTy(32) && loop_.isLoopInvariant(counted->limit)) {
      counted_ = counted;
    }
  }

  bool note_range_check(BranchInst& branch) {
    Value* condition = branch.getCondition();
    Value* excuse = ir_.getFalse();
    match(branch.getCondition(), m_Or(m_Value(excuse), m_Value(condition)));
    const auto* comparison = llvm::dyn_cast<llvm::ICmpInst>(condition);
    if (comparison == nullptr || comparison->getPredicate() != llvm::CmpInst::ICMP_ULT) return false;
    Value* index = comparison->getOperand(0);
    Value* length = comparison->getOperand(1);
    if (!index->getType()->isIntegerTy(32) || !loop_.isLoopInvariant(length) || !loop_.isLoopInvariant(excuse)) {
      return false;
    }
    add_to_range(branch, true, index, length, excuse);
    return true;
  }

  /// Either half of `index >= 0 && index < limit`, as String.charAt has it. The range that is required of the index
  /// implies the half.
  bool note_signed_check(BranchInst& branch, bool stays_if_true) {
    const auto* comparison = llvm::dyn_cast<llvm::ICmpInst>(branch.getCondition());
    if (comparison == nullptr) return false;
    const auto predicate = stays_if_true ? comparison->getPredicate() : comparison->getInversePredicate();
    Value* index = comparison->getOperand(0);
    Value* limit = comparison->getOperand(1);
    if (!index->getType()->isIntegerTy(32) || !loop_.isLoopInvariant(limit)) return false;
    ir_.SetInsertPoint(loop_.getLoopPreheader()->getTerminator());
    Value* length = nullptr;
    if (predicate == llvm::CmpInst::ICMP_SGE && match(limit, m_Zero())) {
      length = ir_.getInt(llvm::APInt::getSignMask(32));
    } else if (predicate == llvm::CmpInst::ICMP_SLT) {
      length = llvm::isKnownNonNegative(limit, branch.getDataLayout()) ? limit : larger(limit, ir_.getInt32(0));
    }
    if (length != nullptr) add_to_range(branch, stays_if_true, index, length, ir_.getFalse());
    return length != nullptr;
  }

  void add_to_range(BranchInst& branch, bool stays_if_true, Value* index, Value* length, Value* excuse) {
    const auto [base, offset] = split_off_offset(index);
    // The blocks are visited in the order in which an iteration passes them.
    const bool follows_test = counted_.has_value();
    auto range = std::ranges::find_if(ranges_, [&](const Range& one) {
      return one.base == base && one.length == length && one.excuse == excuse && one.follows_test == follows_test;
    });
    if (range == ranges_.end()) range = ranges_.insert(range, {base, length, excuse, follows_test, {}});
    range->checks.push_back({&branch, stays_if_true, index, offset});
  }

  static std::pair<Value*, std::int64_t> split_off_offset(Value* index) {
    for (std::int64_t offset = 0;;) {
      Value* base = nullptr;
      llvm::ConstantInt* term = nullptr;
      const bool is_sum = match(index, m_c_Add(m_Value(base), m_ConstantInt(term)));
      if (!is_sum && !match(index, m_Sub(m_Value(base), m_ConstantInt(term)))) return {index, offset};
      const std::int64_t total = is_sum ? offset + term->getSExtValue() : offset - term->getSExtValue();
      if (std::abs(total) > kMaxOffset) return {index, offset};
      index = base;
      offset = total;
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

  Value* larger(Value* one, Value* other) { return ir_.CreateBinaryIntrinsic(llvm::Intrinsic::smax, one, other); }

  /// How often the test passes. Requires that the index does not wrap before it fails.
  Value* trip_count() {
    const auto [index, offset, step, predicate, limit, test, passed] = *counted_;
    Value* start =
        widen(ir_.CreateAdd(index->getIncomingValueForBlock(loop_.getLoopPreheader()), ir_.getInt32(offset)));
    const bool is_strict = llvm::CmpInst::isStrictPredicate(predicate);
    Value* span = step > 0 ? ir_.CreateSub(widen(limit), start) : ir_.CreateSub(start, widen(limit));
    span = ir_.CreateAdd(span, ir_.getInt64(std::abs(step) - (is_strict ? 1 : 0)));
    Value* trips = ir_.CreateUDiv(larger(span, ir_.getInt64(0)), ir_.getInt64(std::abs(step)));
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
    for (const Range& range : ranges_) {
      const std::optional<Linear> linear = linear_form(range.base);
      if (linear) hoist(range, *linear, range.follows_test ? ir_.CreateSub(trips, ir_.getInt64(1)) : trips);
    }
  }

  /// Requires that the lowest index leaves room for all the others. That is a range check again, which an outer loop
  /// may hoist in its turn.
  void hoist(const Range& range, const Linear& base, Value* last_iteration) {
    const auto [least, most] = std::ranges::minmax(range.checks, {}, &RangeCheck::offset);
    Value* zero = ir_.getInt64(0);
    Value* step = widen(base.step);
    Value* travel = ir_.CreateMul(step, last_iteration);
    Value* descent = match(step, m_NonNegative()) ? zero : larger(ir_.CreateNeg(travel), zero);
    Value* ascent = match(step, m_NonNegative()) ? travel : larger(travel, zero);
    Value* span = ir_.CreateAdd(ir_.CreateAdd(ascent, descent), ir_.getInt64(most.offset - least.offset));
    Value* room = larger(ir_.CreateSub(ir_.CreateZExt(range.length, ir_.getInt64Ty()), span), zero);

    Value* first = ir_.CreateAdd(base.first, ir_.getInt32(least.offset));
    Value* lowest = descent == zero ? first : ir_.CreateSub(first, ir_.CreateTrunc(descent, ir_.getInt32Ty()));
    Value* fits = ir_.CreateICmpULT(lowest, ir_.CreateTrunc(room, ir_.getInt32Ty()));
    require_on_entry(ir_.CreateOr(ir_.CreateOr(range.excuse, ir_.CreateIsNeg(last_iteration)), fits));

    for (const RangeCheck& check : range.checks) check.branch->setCondition(ir_.getInt1(check.stays_if_true));
    if (range.excuse != ir_.getFalse()) return;

    // Shared by all arrays, so that LLVM sees how far apart any two of these indices are.
    Value*& wide_base = wide_bases_[range.base];
    if (wide_base == nullptr) {
      wide_base = ir_.CreateNSWSub(ir_.CreateZExt(first, ir_.getInt64Ty()), ir_.getInt64(least.offset));
    }
    for (const RangeCheck& check : range.checks) {
      const Linear wide{ir_.CreateNSWAdd(wide_base, ir_.getInt64(check.offset)), step};
      address_without_wrapping(check.index, wide, check.branch->getSuccessor(check.stays_if_true ? 0 : 1));
    }
  }

  /// The index is now known not to wrap, which the vectoriser could not have proved.
  void address_without_wrapping(Value* index, const Linear& wide, const BasicBlock* checked) {
    Value* counter = nullptr;
    for (llvm::User* user : index->users()) {
      auto* extension = llvm::dyn_cast<llvm::ZExtInst>(user);
      if (extension == nullptr || extension->use_empty() || !loop_.contains(extension) ||
          !dominators_.dominates(checked, extension->getParent())) {
        continue;
      }
      if (counter == nullptr) counter = new_counter(wide);
      extension->replaceAllUsesWith(counter);
    }
  }

  /// The vectoriser keeps a counter in scalar registers, but would compute any other strided index in vector ones.
  Value* new_counter(const Linear& wide) {
    Emitter ir(&loop_.getHeader()->front());
    llvm::PHINode* counter = ir.CreatePHI(ir.getInt64Ty(), 2);
    ir.SetInsertPoint(loop_.getLoopLatch()->getTerminator());
    counter->addIncoming(wide.first, loop_.getLoopPreheader());
    counter->addIncoming(ir.CreateNSWAdd(counter, wide.step), loop_.getLoopLatch());
    return counter;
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
  bool calls_out_ = false;  ///< To a function of the VM, which may have a loop of its own.
  /// False once the loop may have ended on an unchanging condition, without which later checks may well fail.
  bool may_hoist_loads_ = false;
  Doubts doubts_;
  const BasicBlock* after_hoisted_guard_ = nullptr;
  std::optional<CountedLoop> counted_;
  std::vector<Range> ranges_;
  llvm::DenseMap<Value*, Value*> wide_bases_;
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
