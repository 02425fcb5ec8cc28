#include "gpu/kernel/accumulation.hpp"

#include <llvm/ADT/SetVector.h>
#include <llvm/IR/IntrinsicInst.h>

#include "jit/frontend/control_flow.hpp"

namespace cojvm::gpu {

using jit::Refusal;
using llvm::Instruction;
using llvm::Value;

std::optional<Reduction::Op> reduction_op(const Instruction& instruction) {
  if (const auto* call = llvm::dyn_cast<llvm::IntrinsicInst>(&instruction)) {
    const llvm::Intrinsic::ID id = call->getIntrinsicID();
    if (id == llvm::Intrinsic::smin || id == llvm::Intrinsic::minimum) return Reduction::Op::least;
    if (id == llvm::Intrinsic::smax || id == llvm::Intrinsic::maximum) return Reduction::Op::greatest;
  }
  const unsigned op = instruction.getOpcode();
  if (op == Instruction::Mul || op == Instruction::FMul) return Reduction::Op::product;
  const bool is_sum =
      op == Instruction::Add || op == Instruction::FAdd || op == Instruction::Sub || op == Instruction::FSub;
  return is_sum ? std::optional(Reduction::Op::sum) : std::nullopt;
}

Reduction::Op find_reduction(const llvm::LoadInst* initial, std::set<const Value*>& accumulating) {
  const Refusal refusal{"uses a @Reduce value other than by updating it with one of +, *, min and max"};
  llvm::SetVector<const Value*> chain;
  chain.insert(initial);
  for (std::size_t i = 0; i < chain.size(); ++i) {
    const Value* link = chain[i];
    chain.insert(link->user_begin(), link->user_end());
  }

  std::optional<Reduction::Op> op;
  bool is_stored = false;
  bool wraps = false;
  for (const Value* link : llvm::drop_begin(chain)) {
    const auto& instruction = *llvm::cast<Instruction>(link);
    const std::size_t inputs =
        llvm::count_if(instruction.operands(), [&](const Value* in) { return chain.contains(in); });
    if (const auto* store = llvm::dyn_cast<llvm::StoreInst>(link)) {
      if (store->getPointerOperand() != initial->getPointerOperand()) throw Refusal(refusal);
      is_stored = true;
    } else if (llvm::isa<llvm::PHINode>(link)) {
      if (inputs != instruction.getNumOperands()) throw Refusal(refusal);
    } else if (llvm::isa<llvm::SExtInst, llvm::TruncInst, llvm::FPExtInst, llvm::FPTruncInst>(link)) {
      // As in `sum += wider`.
      if (link->getType()->getScalarSizeInBits() < initial->getType()->getScalarSizeInBits()) throw Refusal(refusal);
      wraps |= llvm::isa<llvm::TruncInst>(link);
    } else {
      const std::optional<Reduction::Op> found = reduction_op(instruction);
      const bool is_left = chain.contains(instruction.getOperand(0)) || instruction.isCommutative();
      if (!found || found != op.value_or(*found) || inputs != 1 || !is_left) throw Refusal(refusal);
      op = found;
    }
  }
  if (!op || !is_stored || (wraps && *op >= Reduction::Op::least)) throw Refusal(refusal);
  accumulating.insert(chain.begin(), chain.end());
  return *op;
}

}  // namespace cojvm::gpu
