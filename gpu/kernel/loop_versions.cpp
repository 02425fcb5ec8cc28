#include "gpu/kernel/loop_versions.hpp"

#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/ProfDataUtils.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>
#include <llvm/Transforms/Utils/Cloning.h>
#include <llvm/Transforms/Utils/LoopSimplify.h>
#include <llvm/Transforms/Utils/LoopUtils.h>

#include "gpu/kernel/evolution.hpp"
#include "gpu/kernel/outline.hpp"
#include "jit/engine.hpp"
#include "jit/frontend/emitter.hpp"

namespace cojvm::gpu {
namespace {

using llvm::BasicBlock;
using llvm::BranchInst;
using llvm::Instruction;
using llvm::Loop;
using llvm::Value;

constexpr std::size_t kMaxLoopInstructions = 1500;
/// The front end's checks are far more lopsided than this, and nothing else is.
constexpr std::uint64_t kCheckOdds = 1000;

/// A branch out of the loop that each pass comes to.
struct Exit {
  BranchInst* branch;
  bool stays_if_true;
  bool is_check;
};

std::optional<Exit> exit_at(const Loop& loop, BasicBlock& block) {
  auto* branch = llvm::dyn_cast<BranchInst>(block.getTerminator());
  if (branch == nullptr || !loop.isLoopExiting(&block)) return std::nullopt;
  const bool stays_if_true = loop.contains(branch->getSuccessor(0));
  std::array<std::uint64_t, 2> weights{};
  llvm::extractBranchWeights(*branch, weights[1], weights[0]);
  return Exit{branch, stays_if_true, weights[stays_if_true] > kCheckOdds * weights[!stays_if_true]};
}

/// The blocks that lie on every way to the latch, in order.
std::vector<BasicBlock*> spine_of(const Loop& loop, const llvm::DominatorTree& dominators) {
  std::vector<BasicBlock*> spine{loop.getLoopLatch()};
  while (spine.back() != loop.getHeader()) spine.push_back(dominators[spine.back()]->getIDom()->getBlock());
  std::ranges::reverse(spine);
  return spine;
}

/// No kernel stores a reference or a header.
bool reads_fixed_place(const Instruction& instruction) {
  const auto* load = llvm::dyn_cast<llvm::LoadInst>(&instruction);
  return load != nullptr && memory_of(load->getPointerOperand()) == Memory::heap &&
         (load->getType()->isPointerTy() || load->hasMetadata(llvm::LLVMContext::MD_invariant_load));
}

/// The loop itself becomes the fast version. A chain of tests before it leads to the copy if one fails.
class Versioning {
 public:
  Versioning(Loop& loop, Evolution& before) : loop_(loop), spine_(spine_of(loop, before.dominators)) {
    for (BasicBlock* block : loop.blocks()) {
      has_side_exits_ |= loop.isLoopExiting(block) && (!llvm::is_contained(spine_, block) || !exit_at(loop, *block));
    }
    tests_ = loop.getLoopPreheader();
    llvm::SplitBlock(tests_, tests_->getTerminator(), &before.dominators, &before.loops);
    copy_loop(before);
  }

  void run() {
    hoist_invariants();
    hoist_range_checks();
  }

 private:
  void copy_loop(Evolution& before) {
    llvm::ValueToValueMapTy copies;
    llvm::SmallVector<BasicBlock*> blocks;
    const Loop* copy = llvm::cloneLoopWithPreheader(loop_.getLoopPreheader(), tests_, &loop_, copies, ".checked",
                                                    &before.loops, &before.dominators, blocks);
    llvm::remapInstructionsInBlocks(blocks, copies);
    checked_ = copy->getLoopPreheader();
    llvm::SmallVector<Loop::Edge> exits;
    loop_.getExitEdges(exits);
    for (const auto& [from, to] : exits) {
      for (llvm::PHINode& result : to->phis()) {
        Value* value = result.getIncomingValueForBlock(from);
        result.addIncoming(copies.count(value) != 0 ? &*copies[value] : value, llvm::cast<BasicBlock>(copies[from]));
      }
    }
    require(llvm::ConstantInt::getTrue(tests_->getContext()));  // So that the copy has a way in.
  }

  void require(Value* condition) {
    BasicBlock* next = tests_->splitBasicBlock(tests_->getTerminator());
    tests_->getTerminator()->eraseFromParent();
    jit::Emitter ir(*tests_->getModule());
    ir.SetInsertPoint(tests_);
    ir.CreateCondBr(ir.CreateFreeze(condition), next, checked_, ir.weights(kCheckOdds, 1));
    tests_ = next;
  }

  static void never_take(const Exit& exit) {
    exit.branch->setCondition(llvm::ConstantInt::getBool(exit.branch->getContext(), exit.stays_if_true));
  }

  /// Null if that takes a load.
  Value* in_first_pass(Value* value) {
    if (loop_.isLoopInvariant(value)) return value;
    if (const auto known = first_values_.find(value); known != first_values_.end()) return known->second;
    auto* instruction = llvm::cast<Instruction>(value);
    if (auto* phi = llvm::dyn_cast<llvm::PHINode>(value)) {
      const bool is_variable = phi->getParent() == loop_.getHeader();
      return is_variable ? phi->getIncomingValueForBlock(loop_.getLoopPreheader()) : nullptr;
    }
    if (instruction->mayReadFromMemory() || !llvm::isSafeToSpeculativelyExecute(instruction)) return nullptr;
    llvm::SmallVector<Value*> operands;
    for (Value* operand : instruction->operand_values()) {
      if (operands.emplace_back(in_first_pass(operand)) == nullptr) return first_values_[value] = nullptr;
    }
    Instruction* copy = instruction->clone();
    for (unsigned i = 0; i < operands.size(); ++i) copy->setOperand(i, operands[i]);
    copy->insertBefore(tests_->getTerminator());
    return first_values_[value] = copy;
  }

  // A load may go ahead only once the first pass is known to get as far as it.
  void hoist_invariants() {
    if (has_side_exits_) return;
    for (BasicBlock* block : spine_) {
      for (Instruction& instruction : llvm::make_early_inc_range(*block)) {
        const bool is_pure = !instruction.mayReadFromMemory() && llvm::isSafeToSpeculativelyExecute(&instruction);
        if ((is_pure || reads_fixed_place(instruction)) && loop_.hasLoopInvariantOperands(&instruction))
          instruction.moveBefore(tests_->getTerminator());
      }
      const std::optional<Exit> exit = exit_at(loop_, *block);
      if (!exit || block == spine_.back()) continue;
      Value* condition = in_first_pass(exit->branch->getCondition());
      if (condition == nullptr) return;
      require(exit->stays_if_true ? condition : jit::Emitter(tests_->getTerminator()).CreateNot(condition));
      if (loop_.isLoopInvariant(exit->branch->getCondition())) never_take(*exit);
    }
  }

  void hoist_range_checks() {
    jit::Emitter ir(tests_->getTerminator());
    Value* all_hold = ir.getTrue();
    std::vector<Exit> proven;
    {
      Evolution evolution(*tests_->getParent());
      const Loop* loop = evolution.loops.getLoopFor(loop_.getHeader());
      std::vector<Exit> exits;
      Value* last_pass = nullptr;
      std::size_t ending = 0;
      for (BasicBlock* block : spine_) {
        const std::optional<Exit> exit = exit_at(*loop, *block);
        if (exit && exit->is_check) exits.push_back(*exit);
        if (!exit || exit->is_check || last_pass != nullptr) continue;
        last_pass = evolution.expand(evolution.integers.getExitCount(loop, block), tests_->getTerminator());
        ending = exits.size();
      }
      if (last_pass == nullptr || last_pass->getType()->getIntegerBitWidth() > 32) return;
      last_pass = ir.CreateZExt(last_pass, ir.getInt64Ty());
      for (std::size_t i = 0; i < exits.size(); ++i) {
        // The pass that ends the loop does not come to the checks behind its test.
        Value* holds = holds_throughout(evolution, *loop, exits[i], ir.CreateSub(last_pass, ir.getInt64(i >= ending)));
        if (holds == nullptr) continue;
        all_hold = ir.CreateAnd(holds, all_hold);
        proven.push_back(exits[i]);
      }
    }
    require(all_hold);
    std::ranges::for_each(proven, never_take);
  }

  /// For `index < length`, unsigned, where the index moves by a fixed step; else null. In 64 bits nothing wraps.
  Value* holds_throughout(Evolution& evolution, const Loop& loop, const Exit& check, Value* last_pass) {
    const auto* test = llvm::dyn_cast<llvm::ICmpInst>(check.branch->getCondition());
    if (test == nullptr || !test->getOperand(0)->getType()->isIntegerTy(32)) return nullptr;
    const auto stays = check.stays_if_true ? test->getPredicate() : test->getInversePredicate();
    if (stays != llvm::CmpInst::ICMP_ULT && stays != llvm::CmpInst::ICMP_UGT) return nullptr;
    const unsigned side = stays == llvm::CmpInst::ICMP_ULT ? 0 : 1;
    const auto* index = llvm::dyn_cast<llvm::SCEVAddRecExpr>(evolution.integers.getSCEV(test->getOperand(side)));
    Value* length = test->getOperand(1 - side);
    if (index == nullptr || index->getLoop() != &loop || !index->isAffine() || !loop.isLoopInvariant(length))
      return nullptr;
    Value* first = evolution.expand(index->getStart(), tests_->getTerminator());
    Value* step = evolution.expand(index->getStepRecurrence(evolution.integers), tests_->getTerminator());
    if (first == nullptr || step == nullptr) return nullptr;
    jit::Emitter ir(tests_->getTerminator());
    Value* last = ir.CreateAdd(ir.CreateZExt(first, ir.getInt64Ty()),
                               ir.CreateMul(ir.CreateSExt(step, ir.getInt64Ty()), last_pass));
    return ir.CreateAnd(ir.CreateICmpULT(first, length),
                        ir.CreateICmpULT(last, ir.CreateZExt(length, ir.getInt64Ty())));
  }

  Loop& loop_;
  const std::vector<BasicBlock*> spine_;
  bool has_side_exits_ = false;
  BasicBlock* tests_ = nullptr;    ///< The end of the chain.
  BasicBlock* checked_ = nullptr;  ///< The way into the copy.
  llvm::DenseMap<const Value*, Value*> first_values_;
};

bool is_worth_versioning(const Loop& loop) {
  std::size_t instructions = 0;
  bool has_checks = false;
  for (BasicBlock* block : loop.blocks()) {
    instructions += block->size();
    has_checks |= exit_at(loop, *block).value_or(Exit{}).is_check;
  }
  return loop.isInnermost() && has_checks && instructions <= kMaxLoopInstructions;
}

}  // namespace

void version_loops(llvm::Function& entry) {
  constexpr std::size_t kMaxLoops = 16;
  jit::run_passes(*entry.getParent(),
                  "always-inline,function(sroa<modify-cfg>,instcombine<no-verify-fixpoint>,jump-threading,simplifycfg,"
                  "early-cse<memssa>,loop-simplify)");
  std::vector<BasicBlock*> headers;
  for (const Evolution evolution(entry); const Loop* loop : evolution.loops.getLoopsInPreorder()) {
    if (is_worth_versioning(*loop) && headers.size() < kMaxLoops) headers.push_back(loop->getHeader());
  }
  for (const BasicBlock* header : headers) {
    Evolution evolution(entry);
    Loop& loop = *evolution.loops.getLoopFor(header);
    llvm::simplifyLoop(&loop, &evolution.dominators, &evolution.loops, nullptr, nullptr, nullptr, false);
    if (!loop.isLoopSimplifyForm()) continue;
    llvm::formLCSSA(loop, evolution.dominators, &evolution.loops, nullptr);
    Versioning(loop, evolution).run();
  }
}

}  // namespace cojvm::gpu
