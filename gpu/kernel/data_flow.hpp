#pragma once

// Where the values of an iteration function come from, and what becomes of them.

#include <llvm/ADT/STLFunctionalExtras.h>
#include <llvm/IR/Instructions.h>

namespace cojvm::gpu {

/// Whether the value is computed from a field or an element that the iteration loads.
bool depends_on_data(const llvm::Value& value);

/// Whether the iteration goes from the reference, by fields and by indices that are `fixed`, to a place that it
/// updates.
bool leads_to_update(const llvm::Value& reference, llvm::function_ref<bool(const llvm::Value* index)> is_fixed);

/// Whether the iteration may write to the object, or to one that it gets from it.
bool leads_to_stores(const llvm::Value& reference);

/// Whether nothing comes of the value. The front end leaves such code behind.
bool is_unused(const llvm::Value& value);

/// Whether the later value is sure to equal the earlier one, since it is computed anew in the same way.
bool are_same(const llvm::Value* earlier, const llvm::Value* later);

/// Whether the iteration may store to a place of the load's kind on its way from the load to `later`.
bool may_change_between(const llvm::LoadInst& load, const llvm::Instruction& later);

/// Marks a store whose update is right however the iterations meet, so that it does not count as one.
inline constexpr const char* kMayCollide = "cojvm.may_collide";

/// Where a reference comes from: `depth` loads, each from what the one before gave.
struct Lineage {
  const llvm::Value* source;
  unsigned depth;
};
Lineage lineage_of(const llvm::Value& pointer);

}  // namespace cojvm::gpu
