#pragma once

#include "vm/model/class.hpp"

namespace cojvm::gpu {

/// A copy of one of the program's methods that reports its accesses, as vm/interpreter/watching.hpp says. It is this
/// node's own, and lasts as long as its class. The library's methods, and those without bytecode, stand for themselves.
vm::Method& watched_copy_of(vm::Method& method);

}  // namespace cojvm::gpu
