#pragma once

#include "base/check.hpp"
#include "vm/runtime/classes/class_table.hpp"

namespace cojvm::vm {

/// As class_with_id, for an id that came in a message.
inline Class& received_class(ClassId id) {
  COJVM_CHECK(raw(id) < kMaxClassIds, "a message names the class {}, which cannot exist", raw(id));
  return class_with_id(id);
}

}  // namespace cojvm::vm
