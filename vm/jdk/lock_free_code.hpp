#pragma once

// Lock-free code relies on what hardware gives for free: a plain store that races with a compare-and-set still falls
// before or after it. Between nodes, the store would land later and undo it. So where a class shows that it is such
// code, its plain accesses take tokens too. With one node, nothing here has any effect.

#include "vm/model/class.hpp"

namespace cojvm::vm::jdk {

/// Sets `klass.lock_free`, and notes the fields for which the class takes a VarHandle or an offset.
void study_lock_free_code(Class& klass);

/// Whether plain accesses of this kind, in the code of `from`, must be opaque.
bool is_coherent(const Class& from, const Field& field);
bool is_coherent_element_load(const Class& from, BasicType type);
bool is_coherent_element_store(const Class& from, BasicType type);
/// The method itself, or the opaque twin of a plain store of Unsafe that lock-free code calls.
Method& coherent_callee(const Class& from, Method& method);

/// The class's fields that have been noted, as indexes. Another node may run its code without the class that noted
/// them.
std::vector<std::uint16_t> noted_fields(const Class& klass);
void note_fields(const Class& klass, std::span<const std::uint16_t> indexes);

}  // namespace cojvm::vm::jdk
