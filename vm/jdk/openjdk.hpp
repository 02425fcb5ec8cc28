#pragma once

#include "vm/runtime/library.hpp"

namespace cojvm::vm::jdk {

/// The class library of OpenJDK 17, 21 or 25.
Library& openjdk();

}  // namespace cojvm::vm::jdk
