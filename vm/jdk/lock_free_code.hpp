#pragma once

// Tells lock-free code by its use of VarHandles and Unsafe; coherence.hpp says why.

#include "vm/model/class.hpp"

namespace cojvm::vm::jdk {

/// Sets `klass.lock_free`, and notes the fields for which the class takes a VarHandle or an offset.
void study_lock_free_code(Class& klass);
/// As in Library.
Method& coherent_callee(const Class& from, Method& method);

}  // namespace cojvm::vm::jdk
