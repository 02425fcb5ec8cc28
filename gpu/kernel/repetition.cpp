#include "gpu/kernel/repetition.hpp"

#include <llvm/ADT/SetVector.h>
#include <llvm/IR/InstIterator.h>

#include "gpu/kernel/data_flow.hpp"
#include "gpu/kernel/updates.hpp"
#include "jit/frontend/emitter.hpp"
#include "jit/frontend/placeholders.hpp"

namespace cojvm::gpu {
namespace {

using llvm::BasicBlock;
using llvm::Instruction;
using Blocks = llvm::SetVector<const BasicBlock*>;

/// Those from which a path leads to one of these.
Blocks blocks_before(llvm::ArrayRef<const BasicBlock*> targets) {
  Blocks blocks;
  for (const BasicBlock* target : targets) blocks.insert(llvm::pred_begin(target), llvm::pred_end(target));
  for (std::size_t i = 0; i < blocks.size(); ++i) blocks.insert(llvm::pred_begin(blocks[i]), llvm::pred_end(blocks[i]));
  return blocks;
}

}  // namespace

const llvm::Value* place_in_heap(Instruction& access) {
  const bool is_atomic = llvm::isa<llvm::AtomicRMWInst, llvm::AtomicCmpXchgInst>(access) && !is_bin_update(access);
  if (!is_atomic && !access.hasMetadata(llvm::LLVMContext::MD_tbaa)) return nullptr;
  llvm::Value* place = is_atomic ? access.getOperand(0) : llvm::getLoadStorePointerOperand(&access);
  if (place == nullptr || memory_of(place) == Memory::own) return nullptr;
  return jit::as_call_of(llvm::getUnderlyingObject(place, 0), jit::kAllocate) == nullptr ? place : nullptr;
}

bool can_repeat(const Nest& nest, const Outline& outline, Kernel& kernel) {
  const bool repeats_loop =
      kernel.repeats_after_failure || llvm::any_of(kernel.failure_sites, [](const FailureSite& site) {
        const auto* departure = std::get_if<Departure>(&site.failure);
        return departure != nullptr && departure->repeats_loop;
      });
  if (!repeats_loop && outline.repetitions.empty()) return true;
  const Blocks repeated =
      blocks_before(std::vector<const BasicBlock*>(outline.repetitions.begin(), outline.repetitions.end()));
  const auto kind_of = [](const Instruction& access) { return access.getMetadata(llvm::LLVMContext::MD_tbaa); };

  for (Instruction& store : llvm::instructions(*outline.function)) {
    const llvm::Value* stored = store.mayWriteToMemory() ? place_in_heap(store) : nullptr;
    if (stored == nullptr || !(repeats_loop || repeated.contains(store.getParent()))) continue;
    if (!llvm::isa<llvm::StoreInst>(store)) return false;
    const Blocks before = blocks_before({store.getParent()});
    const Lineage written = lineage_of(*stored);
    for (Instruction& load : llvm::instructions(*outline.function)) {
      const llvm::Value* loaded =
          llvm::isa<llvm::LoadInst>(load) && kind_of(load) == kind_of(store) ? place_in_heap(load) : nullptr;
      // The threads of a block kernel read what others write.
      const bool comes_first = nest.kind == Nest::Kind::blocks || before.contains(load.getParent()) ||
                               (load.getParent() == store.getParent() && load.comesBefore(&store));
      if (loaded == nullptr || !comes_first) continue;
      const Lineage read = lineage_of(*loaded);
      const std::optional<std::uint32_t> from = outline.argument_number(read.source),
                                         to = outline.argument_number(written.source);
      const bool is_element = jit::Emitter::element_read_by(load).has_value();
      if (!from || !to || from == to || (!is_element && read.depth + written.depth != 0)) return false;
      kernel.hazards.emplace(*from, *to);
    }
  }
  return true;
}

}  // namespace cojvm::gpu
