#pragma once

#include "vm/runtime/stack_walk.hpp"

namespace cojvm::vm {

/// As in a stack trace: "Sor.sweep(Sor.java:31)". Runs no Java code.
std::string describe(PackedLocation location);

}  // namespace cojvm::vm
