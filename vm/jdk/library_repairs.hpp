#pragma once

// Races in the class library that hardware almost never loses, and a network often does.

#include <string_view>

#include "base/wire.hpp"

namespace cojvm::vm::jdk {

/// Mends a class file of the boot loader, if it has such a race.
void repair_boot_class(std::string_view name, base::Bytes& bytes);

}  // namespace cojvm::vm::jdk
