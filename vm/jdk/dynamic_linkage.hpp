#pragma once

// Linking that runs Java code. See Library.

#include "vm/runtime/classes/linker.hpp"

namespace cojvm::vm::jdk {

CallSite link_dynamic_call(JavaThread& thread, Method& from, const Instruction& invoke);
std::optional<CallSite> link_polymorphic_call(JavaThread& thread, Class& from, std::uint16_t index, Class& named);
Value link_dynamic_constant(JavaThread& thread, Class& from, std::uint16_t index);

}  // namespace cojvm::vm::jdk
