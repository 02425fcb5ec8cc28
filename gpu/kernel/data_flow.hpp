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

/// Where a reference comes from: `depth` loads, each from what the one before gave.
struct Lineage {
  const llvm::Value* source;
  unsigned depth;
};
Lineage lineage_of(const llvm::Value& pointer);

}  // namespace cojvm::gpu
