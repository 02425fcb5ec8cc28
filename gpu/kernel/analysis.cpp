#include "gpu/kernel/analysis.hpp"

#include <llvm/IR/Dominators.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/Transforms/Utils/Cloning.h>
#include <llvm/Transforms/Utils/LoopSimplify.h>
#include <llvm/Transforms/Utils/PromoteMemToReg.h>

#include "gpu/kernel/accumulation.hpp"
#include "gpu/kernel/data_flow.hpp"
#include "gpu/kernel/formula_builder.hpp"
#include "gpu/kernel/spread_loops.hpp"
#include "gpu/kernel/updates.hpp"
#include "jit/frontend/emitter.hpp"
#include "jit/passes/counted_loop.hpp"

namespace cojvm::gpu {
namespace {

using jit::Refusal;
using llvm::BasicBlock;
using llvm::Instruction;
using llvm::Loop;
using llvm::Value;
using Op = Formula::Op;

class Analysis {
 public:
  Analysis(const Nest& nest, Plan& plan, Outline& outline, Kernel& kernel)
      : nest_(nest),
        plan_(plan),
        outline_(outline),
        kernel_(kernel),
        formulas_(outline, kernel),
        dominators_(*outline.function) {}

  void run() {
    // A variable that only some paths assign must become an accumulator first, since it may be part of a choice.

    for (const Outline::Carried& carried : outline_.carried) {
      if (llvm::isa_and_nonnull<llvm::PHINode>(carried.next)) find_induction(carried);
    }

    // Promotion replaces loads that these may be.
    std::vector<std::pair<Value**, llvm::WeakTrackingVH>> tracked;
    tracked.reserve(outline_.carried.size());
    for (Outline::Carried& carried : outline_.carried) tracked.emplace_back(&carried.next, carried.next);
    if (outline_.random_state != nullptr) llvm::PromoteMemToReg({outline_.random_state}, dominators_);
    if (nest_.kind == Nest::Kind::marked && plan_.purpose != Purpose::survey) gather_places(plan_, outline_, kernel_);
    loops_.analyze(dominators_);
    for (Loop* loop : loops_) llvm::simplifyLoop(loop, &dominators_, &loops_, nullptr, nullptr, nullptr, false);

    accumulating_ = find_reductions(nest_, plan_, outline_, kernel_, dominators_);
    for (const auto& [place, value] : tracked) *place = value;
    for (const Outline::Carried& carried : outline_.carried) find_induction(carried);
    llvm::BranchInst* test = find_outer_bound();
    for (Loop* loop : loops_.getLoopsInPreorder()) find_inner_bound(*loop);
    const std::vector<Update> updates =
        find_updates(nest_, plan_, outline_, kernel_,
                     [&](const BasicBlock& block, const Value* index) { return kind_of_index(block, index); });
    describe_accesses();
    for (BasicBlock* failure : outline_.failures) describe_check(*failure);
    estimate_costs();
    kernel_.traits.has_open_loops = loops_.getLoopsInPreorder().size() != inner_.size();

    rewrite_updates(updates, outline_, kernel_);
    test->setCondition(llvm::ConstantInt::getBool(test->getContext(), test->getSuccessor(0) != outline_.exits[0]));
    for (std::size_t i = 0; i < outline_.carried.size(); ++i) start_at_iteration(outline_.carried[i], i);
    for (const InnerLoop& inner : inner_) {
      if (inner.dimension < kParallelDimensions) run_one_iteration(inner);
    }
    add_proven_iteration();
  }

 private:
  struct InnerLoop {
    Loop* loop;
    jit::CountedLoop counted;
    unsigned dimension;
  };

  /// What has been added to `current` to make `value`.
  std::optional<FormulaId> gain(const Value* value, const Value* current) {
    const unsigned bits = current->getType()->getIntegerBitWidth();
    if (value == current) return formulas_.constant(0, bits);
    const auto* sum = llvm::dyn_cast<llvm::BinaryOperator>(value);
    if (sum == nullptr || (sum->getOpcode() != Instruction::Add && sum->getOpcode() != Instruction::Sub)) return {};
    const unsigned base = sum->isCommutative() && formulas_.uniform(sum->getOperand(0)) ? 1 : 0;
    const std::optional<FormulaId> amount = formulas_.uniform(sum->getOperand(1 - base));
    const std::optional<FormulaId> before = amount ? gain(sum->getOperand(base), current) : std::nullopt;
    if (!before) return std::nullopt;
    const bool is_first =
        formulas_[*before].op == Op::constant && formulas_[*before].value == 0 && sum->isCommutative();
    return is_first ? *amount
                    : formulas_.apply(sum->isCommutative() ? Op::add : Op::subtract, bits, {*before, *amount});
  }

  void find_induction(const Outline::Carried& carried) {
    const bool is_integer = carried.current->getType()->isIntegerTy() && carried.next != nullptr;
    const std::optional<FormulaId> step = is_integer ? gain(carried.next, carried.current) : std::nullopt;
    if (!step && carried.current->getType()->isPointerTy()) {
      throw Refusal{fmt::format("it carries {} from one iteration to the next: keep an index instead of the object",
                                nest_.describe_local(carried.local))};
    }
    if (!step) {
      plan_.presumed_reductions.insert(carried.local);
      plan_.retry();
    }
    kernel_.inductions.push_back(
        {carried.local, kernel_.arguments[carried.argument].type, *step, carried.cursor_offset});
    formulas_.define_induction(carried.current, *formulas_.of(outline_.arguments[carried.argument]), *step, 0);
  }

  bool add_bound(unsigned dimension, llvm::CmpInst::Predicate predicate, FormulaId tested, FormulaId limit) {
    using llvm::ICmpInst;
    const bool must_hit_limit = predicate == ICmpInst::ICMP_NE;
    if (!(must_hit_limit || ICmpInst::isSigned(predicate)) || (formulas_[limit].dimensions >> dimension & 1) != 0)
      return false;
    kernel_.bounds.push_back({dimension, tested, limit, ICmpInst::isLT(predicate) || ICmpInst::isLE(predicate),
                              must_hit_limit || ICmpInst::isStrictPredicate(predicate), must_hit_limit});
    return true;
  }

  /// For two variables that move towards each other.
  bool add_bound_on_difference(llvm::CmpInst::Predicate predicate, FormulaId left, FormulaId right) {
    const auto wide = [&](FormulaId id) { return formulas_.apply(Op::resize, 64, {id}); };
    return formulas_[left].bits < 64 &&
           add_bound(0, predicate, formulas_.apply(Op::subtract, 64, {wide(left), wide(right)}),
                     formulas_.constant(0, 64));
  }

  /// Whether the instruction's effect outlasts the iteration.
  bool has_effect(const Instruction& instruction) const {
    if (instruction.getParent() == outline_.result) return false;
    return llvm::isa<llvm::StoreInst>(instruction) ||
           (accumulating_.contains(&instruction) && !llvm::isa<llvm::PHINode, llvm::LoadInst>(instruction));
  }

  llvm::BranchInst* find_outer_bound() {
    const Refusal refusal{
        "it is not a counted loop whose bound is known before it starts: compare its index with a variable that is set "
        "beforehand"};
    BasicBlock* block = outline_.exits.empty() ? nullptr : outline_.exits[0]->getSinglePredecessor();
    auto* test = block != nullptr ? llvm::dyn_cast<llvm::BranchInst>(block->getTerminator()) : nullptr;
    const auto* comparison =
        test && test->isConditional() ? llvm::dyn_cast<llvm::ICmpInst>(test->getCondition()) : nullptr;
    if (comparison == nullptr || !dominators_.dominates(block, outline_.end) || loops_.getLoopFor(block) != nullptr) {
      throw Refusal(refusal);
    }
    for (const Instruction& instruction : llvm::instructions(*outline_.function)) {
      if (has_effect(instruction) && !dominators_.properlyDominates(block, instruction.getParent()))
        throw Refusal(refusal);
    }
    const std::optional<FormulaId> left = formulas_.of(comparison->getOperand(0));
    const std::optional<FormulaId> right = formulas_.of(comparison->getOperand(1));
    const auto stays =
        test->getSuccessor(0) == outline_.exits[0] ? comparison->getInversePredicate() : comparison->getPredicate();
    if (!left || !right ||
        !(add_bound(0, stays, *left, *right) ||
          add_bound(0, llvm::CmpInst::getSwappedPredicate(stays), *right, *left) ||
          add_bound_on_difference(stays, *left, *right))) {
      throw Refusal(refusal);
    }
    return test;
  }

  /// An inner index is within its extent only where the loop's test has passed.
  std::optional<FormulaId> formula_in(const BasicBlock& block, const Value* value) {
    const std::optional<FormulaId> id = formulas_.of(value);
    for (const InnerLoop& inner : inner_) {
      if (!id || (formulas_[*id].dimensions >> inner.dimension & 1) == 0) continue;
      if (!inner.loop->contains(&block) || !dominators_.dominates(inner.counted.passed, &block)) return std::nullopt;
    }
    return id;
  }

  IndexKind kind_of_index(const BasicBlock& block, const Value* index) {
    const std::optional<FormulaId> id = formula_in(block, index);
    const unsigned parallel = (1U << kernel_.dimensions) - 1;
    return !id                                                  ? IndexKind::other
           : (formulas_[*id].dimensions & parallel) == parallel ? IndexKind::own
                                                                : IndexKind::shared;
  }

  void find_inner_bound(Loop& loop) {
    if (loop.getLoopPreheader() == nullptr || loop.getLoopLatch() == nullptr) return;
    for (BasicBlock* block : loop.blocks()) {
      const bool is_always_run = loops_.getLoopFor(block) == &loop && dominators_.dominates(block, loop.getLoopLatch());
      const std::optional<jit::CountedLoop> counted =
          is_always_run ? jit::match_counted_loop(loop, *block) : std::nullopt;
      if (counted && counted->passed->getSinglePredecessor() != nullptr && add_inner_loop(loop, *counted)) return;
    }
  }

  bool add_inner_loop(Loop& loop, const jit::CountedLoop& counted) {
    const BasicBlock& before = *loop.getLoopPreheader();
    const std::optional<FormulaId> start = formula_in(before, counted.index->getIncomingValueForBlock(&before));
    const std::optional<FormulaId> limit = formula_in(before, counted.limit);
    if (!start || !limit) return false;
    const bool is_parallel =
        (formulas_[*start].dimensions | formulas_[*limit].dimensions) == 0 && can_spread(loop, counted);
    if (!is_parallel && next_sequential_ == kDimensions) return false;
    const unsigned dimension = is_parallel ? kernel_.dimensions++ : next_sequential_++;
    if (is_parallel) innermost_parallel_ = &loop;

    for (llvm::PHINode& phi : loop.getHeader()->phis()) {
      const Value* step = jit::induction_step(loop, phi);
      const std::optional<FormulaId> first = formula_in(before, phi.getIncomingValueForBlock(&before));
      if (step && first && formulas_.uniform(step))
        formulas_.define_induction(&phi, *first, *formulas_.of(step), dimension);
    }
    const unsigned bits = formulas_[*start].bits;
    const FormulaId tested =
        formulas_.apply(Op::add, bits, {*formulas_.of(counted.index), formulas_.constant(counted.offset, bits)});
    add_bound(dimension, counted.predicate, tested, *limit);
    inner_.push_back({&loop, counted, dimension});
    return true;
  }

  const BasicBlock* end_of_iteration() const {
    return innermost_parallel_ != nullptr ? innermost_parallel_->getLoopLatch() : outline_.end;
  }

  /// Whether the loop's iterations can be the kernel's own, each repeating the code around the loop.
  bool can_spread(const Loop& loop, const jit::CountedLoop& counted) const {
    const BasicBlock* header = loop.getHeader();
    const auto bci = outline_.loop_headers.find(header);
    if (plan_.purpose == Purpose::survey || kernel_.dimensions == kParallelDimensions ||
        bci == outline_.loop_headers.end() || !llvm::is_contained(nest_.inner_headers, bci->second) ||
        loop.getParentLoop() != innermost_parallel_ || !dominators_.dominates(header, end_of_iteration())) {
      return false;
    }
    for (const llvm::PHINode& phi : header->phis()) {
      const auto is_inside = [&](const llvm::User* user) { return loop.contains(llvm::cast<Instruction>(user)); };
      const auto is_failure = [&](const llvm::User* user) {
        return llvm::cast<Instruction>(user)->getParent() == outline_.result;
      };
      if (accumulating_.contains(&phi)) continue;
      if (jit::induction_step(loop, phi) == nullptr) return false;
      if (!llvm::all_of(phi.users(), [&](const llvm::User* user) { return is_inside(user) || is_failure(user); }))
        return false;
    }
    if (!runs_to_its_end(loop, counted)) return false;
    for (const BasicBlock* failure : outline_.failures) {
      if (dominators_.dominates(header, failure) && !loop.contains(failure->getSinglePredecessor())) return false;
    }
    return is_pure_around(loop, counted);
  }

  bool is_pure_around(const Loop& loop, const jit::CountedLoop& counted) const {
    std::set<const llvm::MDNode*> stored;
    std::set<const llvm::MDNode*> loaded_around;
    for (const Instruction& instruction : llvm::instructions(*outline_.function)) {
      const bool is_in_body =
          loop.contains(&instruction) && dominators_.dominates(counted.passed, instruction.getParent());
      if (has_effect(instruction) && !is_in_body) return false;
      const llvm::MDNode* tag = instruction.getMetadata(llvm::LLVMContext::MD_tbaa);
      if (tag != nullptr && llvm::isa<llvm::StoreInst>(instruction)) stored.insert(tag);
      if (tag != nullptr && !is_in_body) loaded_around.insert(tag);
    }
    return std::ranges::none_of(loaded_around, [&](const llvm::MDNode* tag) { return stored.contains(tag); });
  }

  void describe_accesses() {
    const auto is_same_in_all_iterations = [&](const Value* index) {
      const std::optional<FormulaId> id = formulas_.of(index);
      return id && (formulas_[*id].dimensions & kParallelSet) == 0;
    };
    for (const auto& [access, made] : llvm::zip(kernel_.accesses, outline_.accesses)) {
      const BasicBlock* block = made.instruction->getParent();
      access.index = formula_in(*block, made.index);
      access.is_unconditional =
          loops_.getLoopFor(block) == innermost_parallel_ && dominators_.dominates(block, end_of_iteration());
      access.hindrance = hindrance_of(block);
      access.leads_to_update =
          made.instruction->getType()->isPointerTy() && leads_to_update(*made.instruction, is_same_in_all_iterations);
    }
  }

  /// Whether only the loop's test, or a failure, ends it.
  bool runs_to_its_end(const Loop& loop, const jit::CountedLoop& counted) const {
    llvm::SmallVector<Loop::Edge> exits;
    loop.getExitEdges(exits);
    return llvm::all_of(exits, [&](const Loop::Edge& exit) {
      return exit.first == counted.test->getParent() || llvm::is_contained(outline_.failures, exit.second);
    });
  }

  Hindrance hindrance_of(const BasicBlock* block) const {
    bool is_on_every_path = true;
    const BasicBlock* part = block;
    for (const Loop* loop = loops_.getLoopFor(block); loop != nullptr; loop = loop->getParentLoop()) {
      const auto inner = std::ranges::find(inner_, loop, &InnerLoop::loop);
      if (inner == inner_.end() || !runs_to_its_end(*loop, inner->counted)) return Hindrance::anything;
      is_on_every_path &= dominators_.dominates(part, loop->getLoopLatch());
      part = loop->getHeader();
    }
    if (is_on_every_path && dominators_.dominates(part, outline_.end)) return Hindrance::none;

    for (const llvm::DomTreeNode* node = dominators_[block]; node != nullptr; node = node->getIDom()) {
      const Instruction& branch = *node->getBlock()->getTerminator();
      if (node->getBlock() != block && is_choice(branch) && !depends_on_data(branch)) return Hindrance::anything;
    }
    return Hindrance::data;
  }

  /// Neither a check, nor the test of a counted loop.
  bool is_choice(const Instruction& branch) const {
    const auto goes_on = [&](const BasicBlock* next) {
      return !llvm::is_contained(outline_.failures, next) && !llvm::is_contained(outline_.exits, next);
    };
    return llvm::count_if(llvm::successors(&branch), goes_on) > 1 &&
           std::ranges::none_of(inner_, [&](const InnerLoop& inner) { return inner.counted.test == &branch; });
  }

  void describe_check(BasicBlock& failure) {
    BasicBlock* block = failure.getSinglePredecessor();
    auto* branch = block != nullptr ? llvm::dyn_cast<llvm::BranchInst>(block->getTerminator()) : nullptr;
    const bool is_guard = branch != nullptr && branch->isConditional() && branch->getSuccessor(1) == &failure;
    std::optional<ProvableCheck> check;
    if (const std::optional<FormulaId> condition =
            is_guard ? formulas_.uniform(branch->getCondition()) : std::nullopt) {
      check = {*condition, std::nullopt};
    } else if (const auto* test = is_guard ? llvm::dyn_cast<llvm::ICmpInst>(branch->getCondition()) : nullptr;
               test != nullptr && test->getPredicate() == llvm::CmpInst::ICMP_ULT) {
      const std::optional<FormulaId> index = formula_in(*block, test->getOperand(0));
      const std::optional<FormulaId> length = formulas_.uniform(test->getOperand(1));
      if (index && length) check = {*index, length};
      if (check) note_index_part(test->getOperand(0));
    }
    if (check) {
      kernel_.provable_checks.push_back(*check);
      provable_guards_.push_back(branch);
    } else if (!is_guard || !describe_check_of_loaded_object(*branch)) {
      kernel_.has_other_checks = true;
    }
  }

  /// The argument and the depth, if the iteration gets the reference by a chain of loads from an argument.
  std::optional<RowCheck> place_of(const Value& reference) const {
    const Lineage lineage = lineage_of(reference);
    const std::optional<std::uint32_t> argument = outline_.argument_number(lineage.source);
    if (!argument || lineage.depth == 0) return std::nullopt;
    return RowCheck{.argument = *argument, .depth = lineage.depth};
  }

  /// False unless it is a null check or a range check that a look at the objects can prove.
  bool describe_check_of_loaded_object(llvm::BranchInst& guard) {
    auto* test = llvm::dyn_cast<llvm::ICmpInst>(guard.getCondition());
    if (test == nullptr) return false;
    if (test->getPredicate() == llvm::CmpInst::ICMP_NE && llvm::isa<llvm::ConstantPointerNull>(test->getOperand(1))) {
      return place_of(*test->getOperand(0)) && (kernel_.traits.checks_references = true);
    }
    // The only other thing in a header is the class id, which is tested for equality.
    const auto* length = llvm::dyn_cast<llvm::LoadInst>(test->getOperand(1));
    if (test->getPredicate() != llvm::CmpInst::ICMP_ULT || length == nullptr ||
        !length->hasMetadata(llvm::LLVMContext::MD_invariant_load)) {
      return false;
    }
    std::optional<RowCheck> check = place_of(*length->getPointerOperand());
    const std::optional<FormulaId> index = formula_in(*guard.getParent(), test->getOperand(0));
    if (!check || check->depth > kRowDepths || !index) return false;
    check->index = *index;
    kernel_.row_checks.push_back(*check);
    row_guards_.push_back(&guard);
    note_index_part(test->getOperand(0));
    return kernel_.traits.checks_rows = true;
  }

  /// The host proves that no varying part of an index wraps, up to one step past the end of each loop.
  void note_index_part(Value* value) {
    auto* part = llvm::dyn_cast<Instruction>(value);
    if (part == nullptr || formulas_.uniform(part) || !index_parts_.insert(part).second) return;
    if (llvm::isa<llvm::FreezeInst>(part)) return;  // The outermost loop's own.
    for (Value* operand : part->operand_values()) note_index_part(operand);
  }

  /// Knowing that indices do not wrap, LLVM can step through an array with a pointer, as it does for C.
  void add_proven_iteration() {
    llvm::ValueToValueMapTy copies;
    llvm::Function* proven = llvm::CloneFunction(outline_.function, copies);
    proven->setName(kProvenIterationName);
    for (const llvm::BranchInst* guard : provable_guards_) {
      llvm::cast<llvm::BranchInst>(copies[guard])->setCondition(llvm::ConstantInt::getTrue(proven->getContext()));
    }
    for (const llvm::BranchInst* guard : row_guards_) {
      auto* copy = llvm::cast<llvm::BranchInst>(copies[guard]);
      jit::Emitter ir(copy);
      Value* is_proven = ir.call_named(kRowsAreLongName, ir.getInt1Ty(), {}, llvm::MemoryEffects::none());
      copy->setCondition(ir.CreateOr(is_proven, copy->getCondition()));
    }
    for (const Value* part : index_parts_) {
      auto* copy = llvm::dyn_cast_or_null<llvm::BinaryOperator>(copies.lookup(part));
      if (copy != nullptr) copy->setHasNoSignedWrap();
    }
    for (Instruction& instruction : llvm::make_early_inc_range(llvm::instructions(*proven))) {
      if (!llvm::isa<llvm::ZExtInst>(instruction) || !instruction.hasNonNeg()) continue;
      instruction.replaceAllUsesWith(
          jit::Emitter(&instruction).CreateSExt(instruction.getOperand(0), instruction.getType()));
      instruction.eraseFromParent();
    }
  }

  void estimate_costs() {
    constexpr double kCallCost = 40, kDivisionCost = 10, kAssumedTrips = 30;
    std::map<DimensionSet, double> costs;
    for (const BasicBlock& block : *outline_.function) {
      if (llvm::is_contained(outline_.failures, &block)) continue;
      double operations = 0;
      for (const Instruction& instruction : block) {
        const bool divides = instruction.isIntDivRem() || instruction.getOpcode() == Instruction::FDiv;
        const bool calls = llvm::isa<llvm::CallInst>(instruction) && !instruction.mayHaveSideEffects() &&
                           !llvm::isa<llvm::IntrinsicInst>(instruction);
        operations += calls                                                            ? kCallCost
                      : divides                                                        ? kDivisionCost
                      : instruction.isBinaryOp() || instruction.mayReadOrWriteMemory() ? 1
                                                                                       : 0;
      }
      DimensionSet dimensions = 1;
      for (const Loop* loop = loops_.getLoopFor(&block); loop != nullptr; loop = loop->getParentLoop()) {
        const auto inner = std::ranges::find(inner_, loop, &InnerLoop::loop);
        if (inner != inner_.end()) dimensions |= 1U << inner->dimension;
        if (inner == inner_.end()) operations *= kAssumedTrips;
      }
      if (!block.isEntryBlock()) costs[dimensions] += operations;
    }
    for (const auto& [dimensions, operations] : costs) kernel_.costs.push_back({operations, dimensions});
  }

  Value* advance(jit::Emitter& ir, const Value* induction, Value* start, Value* step, unsigned dimension) {
    Value* iteration = ir.CreateTrunc(outline_.function->getArg(kIndexParameters + dimension), start->getType());
    Value* distance = ir.CreateMul(iteration, step);
    Value* value = ir.CreateAdd(start, distance);
    if (index_parts_.contains(induction)) index_parts_.insert({distance, value});
    return value;
  }

  void start_at_iteration(const Outline::Carried& carried, std::size_t number) {
    const Induction& induction = kernel_.inductions[number];
    const Formula& formula = formulas_[induction.step];
    Value* step =
        formula.op == Op::constant
            ? llvm::ConstantInt::getSigned(carried.current->getType(), formula.value)
            : outline_.add_argument(kernel_, {Argument::Kind::formula, induction.type, raw(induction.step)}, 0);
    jit::Emitter ir(carried.current);
    carried.current->replaceAllUsesWith(advance(ir, carried.current, outline_.arguments[carried.argument], step, 0));
  }

  /// Makes the loop begin at the iteration that the parameters name, and end after it.
  void run_one_iteration(const InnerLoop& inner) {
    BasicBlock* before = inner.loop->getLoopPreheader();
    jit::Emitter ir(before->getTerminator());
    for (llvm::PHINode& phi : inner.loop->getHeader()->phis()) {
      if (accumulating_.contains(&phi)) continue;
      Value* first = advance(ir, &phi, phi.getIncomingValueForBlock(before), jit::induction_step(*inner.loop, phi),
                             inner.dimension);
      phi.setIncomingValueForBlock(before, first);
      phi.setIncomingValueForBlock(inner.loop->getLoopLatch(), first);
    }
    ir.SetInsertPoint(&inner.loop->getHeader()->front());
    const bool stays_if_true = inner.counted.test->getSuccessor(0) == inner.counted.passed;
    llvm::PHINode* condition = ir.CreatePHI(ir.getInt1Ty(), 2);
    condition->addIncoming(ir.getInt1(stays_if_true), before);
    condition->addIncoming(ir.getInt1(!stays_if_true), inner.loop->getLoopLatch());
    inner.counted.test->setCondition(condition);
    mark_as_spread(*inner.counted.test);
  }

  const Nest& nest_;
  Plan& plan_;
  Outline& outline_;
  Kernel& kernel_;
  FormulaBuilder formulas_;
  llvm::DominatorTree dominators_;
  llvm::LoopInfo loops_;
  std::set<const Value*> accumulating_;
  std::set<const Value*> index_parts_;
  std::vector<const llvm::BranchInst*> provable_guards_;
  std::vector<const llvm::BranchInst*> row_guards_;
  std::vector<InnerLoop> inner_;
  const Loop* innermost_parallel_ = nullptr;
  unsigned next_sequential_ = kParallelDimensions;
};

}  // namespace

void find_roots(const Outline& outline, Kernel& kernel) {
  for (std::size_t i = 0; i < kernel.arguments.size(); ++i) {
    const Value* argument = outline.arguments[i];
    kernel.arguments[i].is_loose = kernel.arguments[i].is_root =
        argument->getType()->isPointerTy() && llvm::any_of(argument->users(), [&](const llvm::User* user) {
          const auto* store = llvm::dyn_cast<llvm::StoreInst>(user);
          return llvm::isa<llvm::PHINode, llvm::FreezeInst, llvm::SelectInst>(user) ||
                 (store != nullptr && store->getValueOperand() == argument);
        });
    kernel.arguments[i].leads_to_stores = kernel.arguments[i].is_loose && leads_to_stores(*argument);
  }
  for (const auto& [access, made] : llvm::zip(kernel.accesses, outline.accesses)) {
    if (!made.instruction->getType()->isPointerTy()) continue;
    kernel.arguments[access.argument].is_root = access.loads_reference = true;
    access.leads_to_stores = leads_to_stores(*made.instruction);
  }
}

void analyze(const Nest& nest, Plan& plan, Outline& outline, Kernel& kernel) {
  Analysis(nest, plan, outline, kernel).run();
}

}  // namespace cojvm::gpu
