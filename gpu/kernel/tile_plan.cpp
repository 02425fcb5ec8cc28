#include "gpu/kernel/tile_plan.hpp"

#include <llvm/ADT/SetVector.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/Operator.h>

#include "gpu/kernel/data_flow.hpp"
#include "gpu/kernel/evolution.hpp"
#include "gpu/kernel/outline.hpp"
#include "jit/engine.hpp"
#include "jit/passes/counted_loop.hpp"

namespace cojvm::gpu {
namespace {

using llvm::BasicBlock;
using llvm::Instruction;
using llvm::LoadInst;
using llvm::StoreInst;
using llvm::Value;

constexpr std::size_t kMaxOperands = 6;
constexpr unsigned kMaxPassSize = 200;
constexpr unsigned kCallSize = 50;

// A square has 16 results in each thread's registers, which leaves room only for short passes.
constexpr unsigned kSquareThreads = 16;
constexpr unsigned kSquareSide = 4;
constexpr unsigned kSquareDepth = 16;
constexpr unsigned kMaxPassSizeInSquare = 24;
constexpr std::size_t kMaxCarriedInSquare = 2;

/// The elements of one operand that a line stages at a time. A thread has its share of the next in its registers.
constexpr unsigned kElementsPerLine = 16 * kThreadsPerBlock;
constexpr unsigned kLeastDepth = 4;
/// Iterations whose elements lie closer than this share the memory's sectors anyway.
constexpr std::int64_t kNearBytes = 32;

/// How far an address moves when some variables gain one. Nothing if that is not a constant. It ignores wrapping, so it
/// is only a guess.
using Gain = llvm::function_ref<std::optional<std::int64_t>(const Value*)>;
std::optional<std::int64_t> stride_of(const Value* value, const Influences& influences, unsigned moving, Gain gain) {
  if ((influences.of(value) & moving) == 0) return 0;
  if (llvm::isa<llvm::PHINode, llvm::Argument>(value)) return gain(value);
  const auto* instruction = llvm::cast<Instruction>(value);
  const auto of = [&](unsigned operand) {
    return stride_of(instruction->getOperand(operand), influences, moving, gain);
  };
  if (llvm::isa<llvm::CastInst, llvm::FreezeInst>(instruction)) return of(0);
  if (instruction->getNumOperands() != 2 || llvm::isa<llvm::CallInst>(instruction)) return std::nullopt;
  const std::optional<std::int64_t> left = of(0);
  const std::optional<std::int64_t> right = left ? of(1) : std::nullopt;
  if (!right) return std::nullopt;
  const auto* constant = llvm::dyn_cast<llvm::ConstantInt>(instruction->getOperand(1));
  const std::uint64_t a = *left;
  const std::uint64_t b = *right;
  switch (instruction->getOpcode()) {
    case Instruction::GetElementPtr:
      return a + b * instruction->getDataLayout().getTypeAllocSize(
                         llvm::cast<llvm::GetElementPtrInst>(instruction)->getSourceElementType());
    case Instruction::Add:
    case Instruction::Or:
      return a + b;
    case Instruction::Sub:
      return a - b;
    case Instruction::Mul:
      return constant != nullptr ? std::optional<std::int64_t>(a * constant->getSExtValue()) : std::nullopt;
    case Instruction::Shl:
      return constant != nullptr ? std::optional<std::int64_t>(a << constant->getZExtValue() % 64) : std::nullopt;
    default:
      return std::nullopt;
  }
}

class Planner {
 public:
  Planner(llvm::Function& iteration, const KernelCode& code, const Flavour& flavour)
      : iteration_(iteration), flavour_(flavour), x_(code.dimensions - 1), evolution_(iteration) {
    for (unsigned d = 0; d < kParallelDimensions; ++d)
      plan_.influences.define(iteration.getArg(kIndexParameters + d), 1U << d);
  }

  std::optional<TilePlan> run() {
    if (!find_loop() || !find_variables() || !find_kept_element() || !count_passes() || !find_operands()) return {};
    return shape_square() || shape_line() ? std::optional(std::move(plan_)) : std::nullopt;
  }

 private:
  BasicBlock& entry() const { return iteration_.getEntryBlock(); }

  bool find_loop() {
    plan_.header = entry().getSingleSuccessor();
    loop_ = plan_.header != nullptr ? evolution_.loops.getLoopFor(plan_.header) : nullptr;
    if (loop_ == nullptr || loop_->getNumBlocks() != 2 || loop_->getExitingBlock() != plan_.header) return false;
    body_ = loop_->getLoopLatch();
    plan_.exit = loop_->getExitBlock();
    return plan_.exit != nullptr && body_ != nullptr && body_ != plan_.header &&
           llvm::none_of(*body_, llvm::IsaPred<llvm::PHINode>) &&
           std::ranges::none_of(*plan_.header, &Instruction::mayReadOrWriteMemory) &&
           llvm::none_of(llvm::instructions(iteration_), llvm::IsaPred<llvm::AllocaInst>);
  }

  bool find_variables() {
    for (llvm::PHINode& phi : plan_.header->phis()) {
      Value* start = phi.getIncomingValueForBlock(&entry());
      if (Value* step = jit::induction_step(*loop_, phi)) {
        plan_.counters.push_back({&phi, start, step});
        plan_.influences.define(&phi, Influences::kPass | plan_.influences.of(start) | plan_.influences.of(step));
      } else {
        plan_.carried.push_back({&phi, start, phi.getIncomingValueForBlock(body_)});
        plan_.influences.define(&phi, Influences::kEarlierPasses);
      }
    }
    return true;
  }

  /// Whether the load is sure not to see the kept store. With that proof, only one argument leads to its array.
  bool is_apart(const LoadInst& load) const {
    const llvm::MDNode* kind = load.getMetadata(llvm::LLVMContext::MD_tbaa);
    if (load.getType()->isPointerTy() || memory_of(load.getPointerOperand()) == Memory::own) return true;
    if (load.hasMetadata(llvm::LLVMContext::MD_invariant_load)) return true;
    const std::optional<std::int64_t> own = argument_behind(*load.getPointerOperand());
    const std::optional<std::int64_t> stored = argument_behind(*plan_.kept_store->getPointerOperand());
    return kind != nullptr && own && stored && own != stored;
  }

  /// As its offset among the arguments.
  std::optional<std::int64_t> argument_behind(const Value& pointer) const {
    const auto* load = llvm::dyn_cast<LoadInst>(lineage_of(pointer).source);
    if (load == nullptr) return std::nullopt;
    return load->getPointerOperand()->getPointerOffsetFrom(iteration_.getArg(kArgumentsParameter),
                                                           iteration_.getDataLayout());
  }

  // As in `c[i] = 0; for (...) c[i] += ...`, where the element can stay in a register.
  bool find_kept_element() {
    std::vector<Instruction*> effects;
    for (BasicBlock* block : {&entry(), body_}) {
      for (Instruction& instruction : *block) {
        if (instruction.mayHaveSideEffects()) effects.push_back(&instruction);
      }
    }
    if (effects.empty()) return true;
    plan_.kept_store = llvm::dyn_cast<StoreInst>(effects.back());
    if (!flavour_.proofs.apart || plan_.kept_store == nullptr || plan_.kept_store->getParent() != body_) return false;
    const Value* place = plan_.kept_store->getPointerOperand();
    TilePlan::Carried element{.next = plan_.kept_store->getValueOperand()};
    if (effects.size() > 1) {
      auto* first = llvm::dyn_cast<StoreInst>(effects.front());
      if (effects.size() > 2 || first == nullptr || first->getParent() == body_ ||
          first->getPointerOperand() != place || first->getValueOperand()->getType() != element.next->getType()) {
        return false;
      }
      element.start = first->getValueOperand();
    }
    for (BasicBlock* block : {&entry(), body_}) {
      for (Instruction& instruction : *block) {
        auto* load = llvm::dyn_cast<LoadInst>(&instruction);
        if (load == nullptr || is_apart(*load)) continue;
        if (block != body_ || load->getPointerOperand() != place || element.current != nullptr ||
            load->getType() != element.next->getType() || !load->comesBefore(plan_.kept_store)) {
          return false;
        }
        plan_.influences.define(element.current = load, Influences::kEarlierPasses);
      }
    }
    plan_.carried.push_back(element);
    return !plan_.influences.varies_in_loop(place);
  }

  bool count_passes() {
    plan_.passes = evolution_.expand(evolution_.integers.getExitCount(loop_, plan_.header), entry().getTerminator());
    return plan_.passes != nullptr && plan_.passes->getType()->isIntegerTy(32) &&
           plan_.influences.of(plan_.passes) == 0;
  }

  bool find_operands() {
    llvm::SetVector<Value*> needed;
    for (const TilePlan::Carried& carried : plan_.carried) needed.insert(carried.next);
    for (std::size_t i = 0; i < needed.size(); ++i) {
      auto* instruction = llvm::dyn_cast<Instruction>(needed[i]);
      if (instruction == nullptr || !plan_.influences.varies_in_loop(instruction) || is_variable(instruction)) continue;
      const unsigned influences = plan_.influences.of(instruction);
      if (auto* load = llvm::dyn_cast<LoadInst>(instruction); load && (influences & Influences::kEarlierPasses) == 0) {
        const bool along_y = x_ > 0 && (influences >> (x_ - 1) & 1) != 0;
        plan_.operands.push_back({load, (influences >> x_ & 1) != 0, along_y, walks_row(*load)});
        continue;
      }
      const auto* call = llvm::dyn_cast<llvm::CallInst>(instruction);
      plan_.pass_size += call != nullptr && call->getIntrinsicID() == llvm::Intrinsic::not_intrinsic ? kCallSize : 1;
      needed.insert(instruction->value_op_begin(), instruction->value_op_end());
    }
    return !plan_.operands.empty() && plan_.operands.size() <= kMaxOperands && plan_.pass_size <= kMaxPassSize &&
           plan_.carried.size() <= kMaxReductions;
  }

  bool is_variable(const Value* value) const {
    return llvm::isa<llvm::PHINode>(value) || (plan_.kept_store != nullptr && value == plan_.carried.back().current);
  }

  static std::int64_t bytes_of(const LoadInst& load) { return load.getDataLayout().getTypeAllocSize(load.getType()); }

  bool walks_row(const LoadInst& load) const {
    const auto step_of = [&](const Value* phi) -> std::optional<std::int64_t> {
      const auto counter = std::ranges::find(plan_.counters, phi, &TilePlan::Counter::phi);
      const auto* step = llvm::dyn_cast<llvm::ConstantInt>(counter->step);
      return step != nullptr ? std::optional(step->getSExtValue()) : std::nullopt;
    };
    const auto stride = stride_of(load.getPointerOperand(), plan_.influences, Influences::kPass, step_of);
    return stride && *stride >= -2 * bytes_of(load) && *stride <= 2 * bytes_of(load);
  }

  /// As in `in[i + k]` or `w[k * n + i]`.
  bool is_coalesced(const LoadInst& load) const {
    const std::function<std::optional<std::int64_t>(const Value*)> gain = [&](const Value* variable) {
      const auto counter = std::ranges::find(plan_.counters, variable, &TilePlan::Counter::phi);
      if (counter == plan_.counters.end()) return std::optional<std::int64_t>(1);
      return stride_of(counter->start, plan_.influences, 1U << x_, gain);
    };
    const auto stride = stride_of(load.getPointerOperand(), plan_.influences, 1U << x_, gain);
    return stride && *stride > -kNearBytes && *stride < kNearBytes;
  }

  bool fits() const {
    std::size_t bytes = 0;
    for (const TilePlan::Operand& operand : plan_.operands) {
      const std::size_t items = plan_.items_of(operand);
      const std::size_t rows = plan_.side > 1 ? plan_.depth : items;
      bytes += items * plan_.depth * bytes_of(*operand.load) + (rows + 1) * kTilePadding;
    }
    return bytes <= kSharedBytes;
  }

  bool shape_square() {
    const auto count = [&](bool along_x, bool along_y) {
      return std::ranges::count_if(plan_.operands, [&](const TilePlan::Operand& operand) {
        return operand.varies_along_x == along_x && operand.varies_along_y == along_y;
      });
    };
    if (!flavour_.tiles.may_be_square || count(true, false) == 0 || count(false, true) == 0 || count(true, true) != 0 ||
        plan_.pass_size > kMaxPassSizeInSquare || plan_.carried.size() > kMaxCarriedInSquare) {
      return false;
    }
    plan_.threads = {kSquareThreads, kSquareThreads};
    plan_.side = kSquareSide;
    plan_.depth = kSquareDepth;
    return fits();
  }

  // Few iterations gain even if their loads are coalesced, since a whole block then fetches for them.
  bool shape_line() {
    const auto gains = [&](const TilePlan::Operand& operand) {
      if (!operand.varies_along_x) return false;
      return is_coalesced(*operand.load) ? !operand.walks_row && !flavour_.tiles.fills_device : operand.walks_row;
    };
    if (std::ranges::none_of(plan_.operands, gains)) return false;
    plan_.threads = {flavour_.tiles.line, 1};
    plan_.side = 1;
    plan_.depth = kElementsPerLine / flavour_.tiles.line;
    while (!fits() && plan_.depth > kLeastDepth) plan_.depth /= 2;
    return fits();
  }

  llvm::Function& iteration_;
  const Flavour& flavour_;
  const unsigned x_;  ///< The innermost dimension.
  Evolution evolution_;
  const llvm::Loop* loop_ = nullptr;
  BasicBlock* body_ = nullptr;
  TilePlan plan_{};
};

}  // namespace

// The only phis that it meets are the loop's, which are defined.
unsigned Influences::of(const Value* value) const {
  if (const auto found = known_.find(value); found != known_.end()) return found->second;
  const auto* instruction = llvm::dyn_cast<Instruction>(value);
  if (instruction == nullptr) return 0;
  const auto* load = llvm::dyn_cast<LoadInst>(value);
  unsigned influences = load != nullptr && memory_of(load->getPointerOperand()) != Memory::own ? kHeap : 0;
  for (const Value* operand : instruction->operand_values()) influences |= of(operand);
  return known_[value] = influences;
}

std::optional<TilePlan> plan_tiles(llvm::Function& iteration, const KernelCode& code, const Flavour& flavour) {
  if (flavour.tiles.line == 0 || !code.reductions.empty()) return std::nullopt;
  constexpr const char* kTidy = "instcombine<no-verify-fixpoint>,simplifycfg,early-cse<memssa>";
  jit::run_passes(*iteration.getParent(), fmt::format("function({0},{0},adce,simplifycfg)", kTidy));
  return Planner(iteration, code, flavour).run();
}

}  // namespace cojvm::gpu
