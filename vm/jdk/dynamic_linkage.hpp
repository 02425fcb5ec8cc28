#pragma once

// Linking that runs Java code. Each result is agreed once for the cluster, and stays reachable.

#include "vm/runtime/classes/linker.hpp"

namespace cojvm::vm::jdk {

CallSite link_dynamic_call(JavaThread& thread, Method& from, const Instruction& invoke);
CallSite link_polymorphic_call(JavaThread& thread, Class& from, std::uint16_t index, Class& named);
/// For method type, method handle and dynamic entries.
Value link_dynamic_constant(JavaThread& thread, Class& from, std::uint16_t index);

}  // namespace cojvm::vm::jdk
