#pragma once

// Lock-free code relies on what hardware gives for free: a plain store that races with a compare-and-set still falls
// before or after it. Between nodes, the store would land later and undo it. So where a class shows that it is such
// code, its plain accesses take tokens too. With one node, nothing here has any effect.

#include "vm/model/class.hpp"

namespace cojvm::vm {

/// Whether plain accesses of this kind, in the code of `from`, must be opaque.
bool is_coherent(const Class& from, const Field& field);
bool is_coherent_element_load(const Class& from, BasicType type);
bool is_coherent_element_store(const Class& from, BasicType type);

/// Some code takes handles for the fields of these names, if the class has any such.
void note_fields(std::string_view class_name, std::span<const std::string_view> names);
/// The class's fields that have been noted, as indexes. Another node may run its code without the class that noted
/// them.
std::vector<std::uint16_t> noted_fields(const Class& klass);
void note_fields(const Class& klass, std::span<const std::uint16_t> indexes);

}  // namespace cojvm::vm
