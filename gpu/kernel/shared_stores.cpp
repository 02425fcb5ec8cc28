#include "gpu/kernel/shared_stores.hpp"

#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/Constants.h>

#include "gpu/kernel/variation.hpp"

namespace cojvm::gpu {
namespace {

using llvm::Instruction;
using llvm::StoreInst;
using llvm::Value;

constexpr const char* kLine = "cojvm.line";

/// Null unless the access is to a field or an element. Those with different kinds never overlap.
const llvm::MDNode* kind_of(const Instruction& access) { return access.getMetadata(llvm::LLVMContext::MD_tbaa); }

const Value* object_of(const Instruction& access) {
  return llvm::getUnderlyingObject(llvm::getLoadStorePointerOperand(&access));
}

class Search {
 public:
  explicit Search(llvm::Function& iteration) : variation_(iteration) {
    for (llvm::BasicBlock& block : iteration) {
      if (!variation_.dominators().isReachableFromEntry(&block)) continue;
      for (const Instruction& access : block) {
        const Value* place = llvm::getLoadStorePointerOperand(&access);
        if (place != nullptr && kind_of(access) != nullptr && memory_of(place) == Memory::heap) {
          accesses_.push_back(&access);
        }
      }
    }
  }

  std::vector<SharedStore> run() const {
    std::vector<SharedStore> found;
    for (const Instruction* access : accesses_) {
      const auto* store = llvm::dyn_cast<StoreInst>(access);
      for (unsigned d = 0; store != nullptr && d < kParallelDimensions; ++d) {
        if (!moves(*store, d) && !is_harmless(*store, d)) found.push_back({d, line_of(*store)});
      }
    }
    return found;
  }

 private:
  DimensionSet dimensions_of_address(const Instruction& access) const {
    return variation_.of_address(access.getOperandUse(llvm::isa<StoreInst>(access) ? 1 : 0));
  }

  bool moves(const Instruction& access, unsigned dimension) const {
    return (dimensions_of_address(access) >> dimension & 1) != 0;
  }

  bool is_harmless(const StoreInst& store, unsigned dimension) const {
    return sets_flag(store, dimension) || (is_for_one_iteration(store, dimension) && !is_read_back(store, dimension));
  }

  /// As in `if (a[i] < 0) failed = true`: all iterations store the same, and none looks.
  bool sets_flag(const StoreInst& store, unsigned dimension) const {
    if ((variation_.of_value(store.getOperandUse(0)) >> dimension & 1) != 0) return false;
    // In an inner loop, one instruction could store many values to the same place.
    const Value* value = store.getValueOperand();
    if (const auto* computed = llvm::dyn_cast<Instruction>(value);
        computed != nullptr && variation_.is_in_loop(*computed)) {
      return false;
    }
    return std::ranges::none_of(accesses_, [&](const Instruction* other) {
      if (kind_of(*other) != kind_of(store)) return false;
      const bool may_overlap = object_of(*other) == object_of(store) || !moves(*other, dimension);
      return may_overlap && !(llvm::isa<StoreInst>(other) && other->getOperand(0) == value);
    });
  }

  bool is_read_back(const StoreInst& store, unsigned dimension) const {
    return std::ranges::any_of(accesses_, [&](const Instruction* other) {
      return llvm::isa<llvm::LoadInst>(other) && kind_of(*other) == kind_of(store) && !moves(*other, dimension) &&
             (object_of(*other) == object_of(store) || !is_argument(object_of(*other)));
    });
  }

  static bool is_argument(const Value* object) {
    const auto* load = llvm::dyn_cast<llvm::LoadInst>(object);
    return load != nullptr && load->getParent()->isEntryBlock();
  }

  /// As in `if (i == 0) a[0] = x`: of the iterations that share the address, a test lets only one through.
  bool is_for_one_iteration(const StoreInst& store, unsigned dimension) const {
    const llvm::DominatorTree& dominators = variation_.dominators();
    for (const llvm::DomTreeNode* node = dominators[store.getParent()]; node != nullptr; node = node->getIDom()) {
      const auto* branch = llvm::dyn_cast<llvm::BranchInst>(node->getBlock()->getTerminator());
      const auto* test = branch != nullptr && branch->isConditional()
                             ? llvm::dyn_cast<llvm::ICmpInst>(branch->getCondition())
                             : nullptr;
      if (test == nullptr || !test->isEquality()) continue;
      const llvm::BasicBlock* if_equal = branch->getSuccessor(test->getPredicate() == llvm::CmpInst::ICMP_EQ ? 0 : 1);
      if (!dominators.dominates(llvm::BasicBlockEdge(branch->getParent(), if_equal), store.getParent())) continue;
      const DimensionSet left = variation_.of_value(test->getOperandUse(0));
      const DimensionSet right = variation_.of_value(test->getOperandUse(1));
      const bool singles_out =
          (left & right) == 0 && ((left | right) & ~dimensions_of_address(store)) == 1U << dimension;
      if (singles_out && is_linear(test->getOperandUse(0)) && is_linear(test->getOperandUse(1))) return true;
    }
    return false;
  }

  /// Whether the value is a sum of multiples of the parallel counters, and of terms that never change.
  bool is_linear(const llvm::Use& use) const {
    const auto* instruction = llvm::dyn_cast<Instruction>(use.get());
    if (instruction == nullptr) return true;
    if (const auto* phi = llvm::dyn_cast<llvm::PHINode>(instruction)) {
      return phi->hasConstantValue() != nullptr && is_linear(phi->getOperandUse(0));
    }
    if (is_argument(instruction)) return true;
    const unsigned op = instruction->getOpcode();
    const bool is_counter = op == Instruction::Trunc && llvm::isa<llvm::Argument>(instruction->getOperand(0));
    const bool keeps_apart =
        op == Instruction::Add || op == Instruction::Sub || op == Instruction::Mul || op == Instruction::SExt;
    return (is_counter || keeps_apart) &&
           llvm::all_of(instruction->operands(), [&](const llvm::Use& operand) { return is_linear(operand); });
  }

  const Variation variation_;
  std::vector<const Instruction*> accesses_;
};

}  // namespace

void note_line(Instruction& instruction, int line) {
  llvm::Constant* number = llvm::ConstantInt::getSigned(llvm::Type::getInt32Ty(instruction.getContext()), line);
  instruction.setMetadata(kLine, llvm::MDNode::get(instruction.getContext(), llvm::ConstantAsMetadata::get(number)));
}

int line_of(const Instruction& instruction) {
  const llvm::MDNode* note = instruction.getMetadata(kLine);
  return note != nullptr ? llvm::mdconst::extract<llvm::ConstantInt>(note->getOperand(0))->getSExtValue() : -1;
}

std::vector<SharedStore> find_shared_stores(llvm::Function& iteration) { return Search(iteration).run(); }

}  // namespace cojvm::gpu
