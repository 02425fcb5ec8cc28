#pragma once

// Updates such as `counts[x[i]]++`, which iterations may make to the same element. A small array gets bins, and a
// large one is updated in place: integers by atomic instructions, and reals as real_additions.hpp says.

#include "gpu/kernel/outline.hpp"
#include "gpu/kernel/plan.hpp"

namespace cojvm::gpu {

/// `*place = *place op amount`, where nothing else uses the old value.
struct Update {
  llvm::LoadInst* load;
  llvm::StoreInst* store;
  Reduction::Op op;
  llvm::Value* amount;
  bool is_subtracted;
  /// Into Kernel::binned, with the element's index.
  std::optional<std::size_t> binned;
  llvm::Value* index = nullptr;
};

/// What the analysis knows of an index in a block.
enum class IndexKind : std::uint8_t {
  own,     ///< It is affine, and moves with every parallel loop.
  shared,  ///< It is affine, but does not.
  other,
};
using IndexTest = llvm::function_ref<IndexKind(const llvm::BasicBlock&, const llvm::Value* index)>;

/// Notes in the kernel which accesses may then collide. Leaves the code as it is. Throws jit::Refusal.
std::vector<Update> find_updates(const Nest& nest, const Plan& plan, Outline& outline, Kernel& kernel,
                                 IndexTest kind_of_index);
void rewrite_updates(std::span<const Update> updates, Outline& outline, Kernel& kernel);

/// Until this is called, the updates of bins are atomic in name only. They become so in fact, or plain.
void settle_bin_updates(llvm::Function& iteration, bool are_bins_shared);
bool is_bin_update(const llvm::Instruction& instruction);
llvm::AtomicRMWInst::BinOp merging_operation(const Bins& bins);

}  // namespace cojvm::gpu
