#pragma once

// Diffs carry whole fields and elements, and Unsafe can write less. Two nodes that write different parts of one would
// undo each other's writes, so such a part is written with the token of its block.

#include "vm/runtime/java_thread.hpp"

namespace cojvm::vm {

/// Whether a write begins or ends inside an element or a field. Never with one node. A safepoint.
bool splits_slot(const Object* base, std::int64_t offset, std::int64_t bytes);

/// As memmove, for a write that `splits_slot`.
void write_split(Object* base, std::int64_t offset, const void* source, std::int64_t bytes);

}  // namespace cojvm::vm
