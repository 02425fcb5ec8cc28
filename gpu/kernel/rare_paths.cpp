// Code that no kernel can run may lie on a path that is hardly ever taken. Then the kernel is made without that path.

#include <llvm/IR/Dominators.h>

#include "gpu/kernel/kernel_translator.hpp"

namespace cojvm::gpu {

using llvm::Value;
using CutKind = Plan::Cut::Kind;

Plan::Site KernelTranslator::site() const {
  Plan::Site site;
  for (const Activation* activation = top_; activation != nullptr; activation = activation->caller)
    site.emplace_back(&activation->method, activation->bci);
  return site;
}

void KernelTranslator::refuse(std::string_view reason, std::string_view advice) {
  // What the library does inside means little to its user.
  const Activation* named = top_;
  while (named != nullptr && named->caller != nullptr && named->caller->method.owner->is_jdk) named = named->caller;
  std::string text = nest_.kind == Nest::Kind::marked || top_ == nullptr ? fmt::format("line {} {}", line(), reason)
                                                                         : fmt::format("it {}", reason);
  if (named != nullptr && named->caller != nullptr)
    text += fmt::format(", in {}.{}", named->method.owner->java_name(), named->method.name);
  if (!advice.empty()) text += fmt::format(": {}", advice);
  constexpr std::size_t kMostCuts = 16;
  if (top_ != nullptr && is_reachable() && plan_.cuts.size() < kMostCuts) cut_path(text);
  throw jit::Refusal{text};
}

/// For a test of arguments alone.
std::optional<bool> KernelTranslator::outcome_now(const Value* condition) const {
  const auto* test = llvm::dyn_cast<llvm::ICmpInst>(condition);
  if (test == nullptr) return std::nullopt;
  std::array<llvm::APInt, 2> numbers;
  for (unsigned side = 0; side < numbers.size(); ++side) {
    const Value* operand = test->getOperand(side);
    const unsigned bits = operand->getType()->isPointerTy() ? 64 : operand->getType()->getIntegerBitWidth();
    const std::optional<std::uint32_t> number = outline_.argument_number(operand);
    if (!number && !llvm::isa<llvm::ConstantInt, llvm::ConstantPointerNull>(operand)) return std::nullopt;
    const auto* constant = llvm::dyn_cast<llvm::ConstantInt>(operand);
    numbers[side] = constant != nullptr
                        ? constant->getValue()
                        : llvm::APInt(64, number ? outline_.argument_values[*number] : 0).zextOrTrunc(bits);
  }
  return llvm::ICmpInst::compare(numbers[0], numbers[1], test->getPredicate());
}

/// Throws Retry if it finds a branch to cut: best one that is not taken at all now, and else the nearest.
void KernelTranslator::cut_path(const std::string& reason) {
  std::optional<std::pair<Plan::Site, Plan::Cut>> best;
  const llvm::DominatorTree dominators(*outline_.function);
  for (const llvm::DomTreeNode* node = dominators[ir_.GetInsertBlock()]; node != nullptr; node = node->getIDom()) {
    const auto known = branches_.find(node->getBlock()->getSinglePredecessor());
    if (known == branches_.end() || plan_.cuts.contains(known->second.site)) continue;
    const auto& test = *llvm::cast<llvm::BranchInst>(known->first->getTerminator());
    const bool is_jump = test.getSuccessor(0) == node->getBlock();
    const std::optional<bool> jumps_now = outcome_now(test.getCondition());
    const bool throws = known->second.throws[is_jump ? 0 : 1];
    if (jumps_now ? jumps_now == is_jump : is_survey() || !(throws || known->second.may_be_rare)) continue;
    const CutKind kind = jumps_now ? CutKind::flag : throws ? CutKind::throwing : CutKind::rare;
    if (!best || kind < best->second.kind) best = {known->second.site, {kind, is_jump}};
  }
  if (!best) return;
  if (best->second.kind != CutKind::flag && plan_.reason_for_departures.empty()) plan_.reason_for_departures = reason;
  plan_.cuts.insert(*best);
  plan_.retry();
}

// With constants to test, the front end follows only one side.
void KernelTranslator::before_instruction() {
  const vm::Op op = top_->instruction().op;
  const auto cut = vm::is_conditional_branch(op) && !plan_.cuts.empty() ? plan_.cuts.find(site()) : plan_.cuts.end();
  if (cut == plan_.cuts.end() || cut->second.kind != CutKind::flag) return;
  for (Operand& operand : std::span(path_.slots).last(within(op, vm::Op::if_icmpeq, vm::Op::if_acmpne) ? 2 : 1)) {
    if (llvm::Constant* number = specialize_number(operand.value)) {
      operand = {number};
    } else if (const std::optional<std::uint32_t> reference = outline_.argument_number(operand.value)) {
      specialize(*reference) != nullptr ? learn_not_null(operand) : void(operand = {ir_.null()});
    }
  }
}

vm::BranchProfile KernelTranslator::branch_counts() {
  const vm::Instruction& branch = top_->instruction();
  const jit::ControlFlow& flow = top_->flow;
  const bool ends_loop = flow.loop_depth(branch.index) != flow.loop_depth(branch.next());
  // A path that could leave the loop would show too late that the later iterations must not run.
  const bool may_be_rare =
      plan_.purpose == Purpose::kernel && !nest_.leaves_early && !ends_loop && !top_->method.owner->is_jdk;
  const Branch& known = branches_[ir_.GetInsertBlock()] = {
      site(), {flow.leads_to_throw(branch.index), flow.leads_to_throw(branch.next())}, may_be_rare};
  const auto cut = plan_.cuts.find(known.site);
  if (cut == plan_.cuts.end() || cut->second.kind == CutKind::flag) return {};
  constexpr std::uint32_t kOften = 1 << 21;
  return cut->second.is_jump ? vm::BranchProfile{0, kOften} : vm::BranchProfile{kOften, 0};
}

bool KernelTranslator::prune_branch(std::uint32_t /*target*/) {
  depart(plan_.cuts.at(site()).kind == CutKind::throwing);
  return true;
}

void KernelTranslator::depart(bool is_sure_to_throw) {
  outline_.repetitions.push_back(ir_.GetInsertBlock());
  Value* iteration = outline_.function->getArg(kIndexParameters);
  fail_with({Departure{.repeats_loop = !is_sure_to_throw || !catcher().empty()}},
            ir_.CreateTrunc(iteration, ir_.getInt32Ty()),
            ir_.CreateTrunc(ir_.CreateLShr(iteration, 32), ir_.getInt32Ty()));
}

}  // namespace cojvm::gpu
