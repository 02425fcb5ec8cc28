#pragma once

#include "vm/model/class.hpp"

namespace cojvm::vm {

/// Unlike std::atomic it is trivial, so that the untouched part of a large table costs nothing.
struct ClassSlot {
  Class* load(std::memory_order order = std::memory_order_acquire) { return std::atomic_ref(pointer).load(order); }
  Class* pointer;
};

/// By class id; null where this node has not met the class yet.
extern std::array<ClassSlot, kMaxClassIds> class_table;

/// Asks the first node about a class. Blocks, and is a safepoint; only for JavaThreads.
Class& fetch_class(ClassId id);

inline Class& class_with_id(ClassId id) {
  Class* known = class_table[raw(id)].load(std::memory_order_acquire);
  return known != nullptr ? *known : fetch_class(id);
}
inline Class& class_of(const Object* object) { return class_with_id(object->class_id); }
inline Class& class_of_mirror(Object* mirror) { return class_with_id(head_of_mirror(mirror).mirrored); }

}  // namespace cojvm::vm
