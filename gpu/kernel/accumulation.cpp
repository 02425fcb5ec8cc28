#include "gpu/kernel/accumulation.hpp"

#include <llvm/ADT/SetVector.h>
#include <llvm/IR/Dominators.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/Transforms/Utils/PromoteMemToReg.h>

#include "gpu/kernel/data_flow.hpp"
#include "gpu/kernel/guarded_code.hpp"
#include "jit/frontend/emitter.hpp"

namespace cojvm::gpu {
namespace {

using llvm::BasicBlock;
using llvm::CmpInst;
using llvm::Instruction;
using llvm::PHINode;
using llvm::Value;
using Op = Reduction::Op;

/// All that is made from an accumulator's value at the start of an iteration.
struct Chain {
  /// `flag` is a phi that counts as part of it, whatever its inputs.
  explicit Chain(llvm::LoadInst& initial, PHINode* flag = nullptr) {
    links.insert(&initial);
    if (flag != nullptr) links.insert(flag);
    for (std::size_t i = 0; i < links.size(); ++i) {
      if (llvm::isa<CmpInst>(links[i])) continue;
      for (llvm::User* user : links[i]->users()) {
        if (!is_unused(*user)) links.insert(user);
      }
    }
    bool is_converted = false;
    bool wraps = false;
    for (Value* link : llvm::drop_begin(links)) {
      if (auto* store = llvm::dyn_cast<llvm::StoreInst>(link)) {
        is_valid &= store->getPointerOperand() == initial.getPointerOperand();
      } else if (auto* phi = llvm::dyn_cast<PHINode>(link)) {
        for (llvm::Use& input : phi->incoming_values()) {
          if (phi != flag && !links.contains(input)) assignments[phi->getIncomingBlock(input)] = input;
        }
      } else if (auto* test = llvm::dyn_cast<CmpInst>(link)) {
        tests.push_back(test);
      } else if (llvm::isa<llvm::SExtInst, llvm::TruncInst, llvm::FPExtInst, llvm::FPTruncInst>(link)) {
        // As in `sum += wider`.
        is_valid &= link->getType()->getScalarSizeInBits() >= initial.getType()->getScalarSizeInBits();
        is_converted = true;
        wraps |= llvm::isa<llvm::TruncInst>(link);
      } else {
        add_operation(*llvm::cast<Instruction>(link));
      }
    }
    is_valid &= op ? tests.empty() && assignments.empty() && !(wraps && (op == Op::least || op == Op::greatest))
                   : !is_converted;
  }

  void add_operation(const Instruction& operation) {
    const auto* call = llvm::dyn_cast<llvm::IntrinsicInst>(&operation);
    const bool is_fused = call != nullptr && call->getIntrinsicID() == llvm::Intrinsic::fma;
    const std::optional<Op> found = is_fused ? Op::sum : reduction_op(operation);
    const auto inputs = llvm::count_if(operation.operands(), [&](Value* input) { return links.contains(input); });
    const bool is_in_place =
        links.contains(operation.getOperand(is_fused ? 2 : 0)) || (!is_fused && operation.isCommutative());
    is_valid &= found && found == op.value_or(*found) && inputs == 1 && is_in_place;
    op = found;
  }

  llvm::SetVector<Value*> links;
  bool is_valid = true;
  std::optional<Op> op;
  std::vector<CmpInst*> tests;
  /// The other values that it takes, by the block at whose end it does.
  std::map<BasicBlock*, Value*> assignments;
};

/// For `candidate PREDICATE best`. Where a NaN passes the test, the result depends on the order.
std::optional<Op> choice_for(CmpInst::Predicate predicate) {
  if (predicate == CmpInst::ICMP_SGT || predicate == CmpInst::FCMP_OGT) return Op::first_greatest;
  if (predicate == CmpInst::ICMP_SGE || predicate == CmpInst::FCMP_OGE) return Op::last_greatest;
  if (predicate == CmpInst::ICMP_SLT || predicate == CmpInst::FCMP_OLT) return Op::first_least;
  if (predicate == CmpInst::ICMP_SLE || predicate == CmpInst::FCMP_OLE) return Op::last_least;
  return std::nullopt;
}

llvm::BranchInst* branch_on(CmpInst& test) {
  return test.hasOneUse() ? llvm::dyn_cast<llvm::BranchInst>(test.user_back()) : nullptr;
}

class Search {
 public:
  Search(const Nest& nest, Plan& plan, Outline& outline, Kernel& kernel, llvm::DominatorTree& dominators)
      : nest_(nest), plan_(plan), outline_(outline), kernel_(kernel), dominators_(dominators) {}

  std::set<const Value*> run() {
    const std::size_t count = kernel_.accumulators.size();
    for (std::size_t i = 0; i < count; ++i) promote(i);
    for (std::size_t i = 0; i < count; ++i) chains_.emplace_back(*outline_.accumulations[i].initial);
    for (std::size_t i = 0; i < count; ++i) {
      const Chain& chain = chains_[i];
      if (!chain.is_valid || (!chain.tests.empty() && !find_boolean(i) && !find_choice(i))) reject(i);
      if (chain.op) reduction(i).op = *chain.op;
      if (chain.op && reduction(i).depends_on_order() && !kernel_.accumulators[i].is_marked) reject(i);
      if (!chain.op && chain.tests.empty() && chain.assignments.empty()) reduction(i).op = Op::least;  // Unchanged.
    }
    for (std::size_t i = 0; i < count; ++i) {
      const Chain& chain = chains_[i];
      if (chain.tests.empty() && !chain.assignments.empty() && !reduction(i).is_choice()) let_last_win(i);
      accumulating_.insert(chain.links.begin(), chain.links.end());
    }
    return std::move(accumulating_);
  }

 private:
  Reduction& reduction(std::size_t i) { return kernel_.accumulators[i].reduction; }
  bool is_survey() const { return plan_.purpose == Purpose::survey; }

  void promote(std::size_t i) {
    const auto [variable, initial] = outline_.accumulations[i];
    jit::Emitter ir(outline_.result->getTerminator());
    ir.CreateStore(ir.CreateLoad(initial->getType(), variable), initial->getPointerOperand());
    llvm::PromoteMemToReg({variable}, dominators_);
  }

  [[noreturn]] void reject(std::size_t i) {
    const Accumulator& accumulator = kernel_.accumulators[i];
    if (accumulator.home == Accumulator::Home::place) {
      const bool is_element = outline_.array_lengths.contains(accumulator.place.argument);
      plan_.plain_places.emplace(accumulator.place.argument,
                                 is_element ? heap::kHeaderBytes : accumulator.place.offset);
      throw Retry{};
    }
    const std::string name = nest_.describe_local(accumulator.local);
    if (accumulator.is_marked) {
      throw jit::Refusal{fmt::format(
          "it uses a @Reduce value, {}, other than by updating it in one way: use one of +, *, &, |, ^, min, max "
          "and `if (x > best) best = x`, and read it after the loop",
          name)};
    }
    throw jit::Refusal{fmt::format("it carries {} from one iteration to the next: {}", name,
                                   chains_[i].is_valid && chains_[i].op
                                       ? "mark it @Reduce"
                                       : "compute it from the index, or declare it inside the loop")};
  }

  /// Code that a test of an accumulator guards may run where it would not in order.
  bool may_run_needlessly(const GuardedCode& code) {
    kernel_.repeats_after_failure |= code.may_fail;
    return !code.has_effects && !(code.may_fail && is_survey());
  }

  /// As in `found = found || x` and `if (ok && !x) ok = false`: once it has one of its two values, it keeps that.
  bool find_boolean(std::size_t i) {
    CmpInst& test = *chains_[i].tests[0];
    llvm::BranchInst* branch = branch_on(test);
    const auto* zero = llvm::dyn_cast<llvm::ConstantInt>(test.getOperand(1));
    if (chains_[i].tests.size() != 1 || branch == nullptr || zero == nullptr || !zero->isZero() || !test.isEquality() ||
        zero->getBitWidth() != 32)
      return false;
    for (const unsigned settled : {0, 1}) {
      const bool truth = (test.getPredicate() == CmpInst::ICMP_NE) == (settled == 0);
      const std::optional<GuardedCode> code = GuardedCode::of(*branch, 1 - settled, outline_, dominators_);
      if (!code || !llvm::hasSingleElement(code->join->phis())) continue;
      PHINode& flag = *code->join->phis().begin();
      const bool keeps_to_it = llvm::all_of(flag.incoming_values(), [&](const llvm::Use& input) {
        const auto* constant = llvm::dyn_cast<llvm::ConstantInt>(input);
        if (constant == nullptr) return input == test.getOperand(0);
        return constant->equalsInt(truth) ||
               (constant->equalsInt(!truth) && code->contains(flag.getIncomingBlock(input)));
      });
      Chain chain(*outline_.accumulations[i].initial, &flag);
      if (!keeps_to_it || !chain.is_valid || chain.op || chain.tests.size() != 1 || !chain.assignments.empty() ||
          !may_run_needlessly(*code))
        continue;
      chains_[i] = std::move(chain);
      reduction(i).op = truth ? Op::bit_or : Op::bit_and;
      return kernel_.accumulators[i].is_boolean = true;
    }
    return false;
  }

  /// As in `if (x > best) { best = x; at = i; }`.
  bool find_choice(std::size_t key) {
    const Chain& chain = chains_[key];
    std::optional<Op> op;
    std::set<std::size_t> members{key};
    std::size_t assignments = 0;
    for (CmpInst* test : chain.tests) {
      const unsigned side = chain.links.contains(test->getOperand(0)) ? 1 : 0;
      Value* candidate = test->getOperand(side);
      llvm::BranchInst* branch = branch_on(*test);
      if (branch == nullptr || chain.links.contains(candidate)) return false;
      const bool if_true = llvm::any_of(chain.assignments, [&](const auto& one) {
        return dominators_.dominates(branch->getSuccessor(0), one.first);
      });
      const CmpInst::Predicate predicate = if_true ? test->getPredicate() : test->getInversePredicate();
      const std::optional<Op> found = choice_for(side == 0 ? predicate : CmpInst::getSwappedPredicate(predicate));
      const std::optional<GuardedCode> code = GuardedCode::of(*branch, if_true ? 0 : 1, outline_, dominators_);
      if (!found || found != op.value_or(*found) || !code || !may_run_needlessly(*code)) return false;
      op = found;
      for (const auto& [block, value] : chain.assignments) {
        if (!code->contains(block)) continue;
        if (!are_same(candidate, value)) return false;
        ++assignments;
      }
      for (PHINode* changed : code->changed) {
        const auto member =
            std::ranges::find_if(chains_, [&](const Chain& other) { return other.links.contains(changed); });
        if (member == chains_.end() || member->op || (&*member != &chain && !member->tests.empty()) ||
            !llvm::equal(llvm::make_first_range(member->assignments), llvm::make_first_range(chain.assignments))) {
          return false;
        }
        if (&*member == &chain && changed->getIncomingValueForBlock(code->bypass) != test->getOperand(1 - side))
          return false;
        members.insert(member - chains_.begin());
      }
    }
    if (assignments == 0 || assignments != chain.assignments.size()) return false;

    const Reduction choice{reduction(key).type, *op};
    if (members.size() == 1 && chain.tests[0]->isIntPredicate()) {
      reduction(key).op = choice.prefers_greater() ? Op::greatest : Op::least;  // Ties cannot be told apart.
      return true;
    }
    // Ordinary code notes no positions, and so cannot tell a tie with the identity from no choice at all.
    if (is_survey() && choice.prefers_later()) return false;
    make_choice(*op, key, members, chain);
    return true;
  }

  /// For a variable that the loop only assigns.
  void let_last_win(std::size_t i) {
    const Chain& chain = chains_[i];
    Value* first = chain.assignments.begin()->second;
    const bool is_one_constant = llvm::isa<llvm::Constant>(first) &&
                                 llvm::all_of(chain.assignments, [&](const auto& one) { return one.second == first; });
    if (is_survey() && !is_one_constant) reject(i);
    make_choice(Op::last_greatest, std::nullopt, {i}, chain);
  }

  void make_choice(Op op, std::optional<std::size_t> key, std::set<std::size_t> members, const Chain& leader) {
    const std::size_t position = kernel_.accumulators.size();
    llvm::AllocaInst* variable =
        outline_.add_accumulator(kernel_, {Accumulator::Home::none, {.type = vm::BasicType::long_}});
    jit::Emitter ir(outline_.function->getEntryBlock().getTerminator());
    Value* number = ir.CreateLoad(
        ir.getInt64Ty(), ir.at(outline_.function->getArg(kAccumulatorsParameter), kPositionSlot * sizeof(vm::Value)));
    for (const auto& [block, value] : leader.assignments) {
      ir.SetInsertPoint(block->getTerminator());
      // An instruction of its own shows that the block has an effect.
      Value* now = ir.Insert(new llvm::FreezeInst(number));
      accumulating_.insert(now);
      ir.CreateStore(now, variable);
    }
    promote(position);
    const Chain positions(*outline_.accumulations[position].initial);
    accumulating_.insert(positions.links.begin(), positions.links.end());

    members.insert(position);
    const vm::BasicType key_type = reduction(key.value_or(position)).type;
    for (const std::size_t member : members) {
      using Part = Reduction::Part;
      reduction(member) = {.type = reduction(member).type,
                           .op = op,
                           .part = member == position ? Part::position
                                   : member == key    ? Part::key
                                                      : Part::companion,
                           .key = static_cast<std::uint8_t>(key.value_or(position)),
                           .position = static_cast<std::uint8_t>(position),
                           .key_type = key_type};
    }
  }

  const Nest& nest_;
  Plan& plan_;
  Outline& outline_;
  Kernel& kernel_;
  llvm::DominatorTree& dominators_;
  std::vector<Chain> chains_;
  std::set<const Value*> accumulating_;
};

}  // namespace

std::optional<Op> reduction_op(const Instruction& instruction) {
  if (const auto* call = llvm::dyn_cast<llvm::IntrinsicInst>(&instruction)) {
    const llvm::Intrinsic::ID id = call->getIntrinsicID();
    if (id == llvm::Intrinsic::smin || id == llvm::Intrinsic::minimum) return Op::least;
    if (id == llvm::Intrinsic::smax || id == llvm::Intrinsic::maximum) return Op::greatest;
  }
  const unsigned op = instruction.getOpcode();
  if (op == Instruction::And) return Op::bit_and;
  if (op == Instruction::Or) return Op::bit_or;
  if (op == Instruction::Xor) return Op::bit_xor;
  if (op == Instruction::Mul || op == Instruction::FMul) return Op::product;
  const bool is_sum =
      op == Instruction::Add || op == Instruction::FAdd || op == Instruction::Sub || op == Instruction::FSub;
  return is_sum ? std::optional(Op::sum) : std::nullopt;
}

std::set<const Value*> find_reductions(const Nest& nest, Plan& plan, Outline& outline, Kernel& kernel,
                                       llvm::DominatorTree& dominators) {
  return Search(nest, plan, outline, kernel, dominators).run();
}

}  // namespace cojvm::gpu
