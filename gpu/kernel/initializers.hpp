#pragma once

#include "vm/runtime/java_thread.hpp"

namespace cojvm::gpu {

/// Whether nobody could tell when the class was initialised: its initialiser, if any, only computes its own fields, as
/// for a table or for a switch on an enum. May load classes, and throw Thrown.
bool may_initialize_early(vm::JavaThread& thread, vm::Class& klass);

}  // namespace cojvm::gpu
