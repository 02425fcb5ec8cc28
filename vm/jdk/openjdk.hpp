#pragma once

#include "vm/runtime/library.hpp"

namespace cojvm::vm::jdk {

/// OpenJDK 17's class library.
Library& openjdk();

}  // namespace cojvm::vm::jdk
