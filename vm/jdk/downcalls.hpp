#pragma once

#include "vm/model/class.hpp"

namespace cojvm::vm::jdk {

/// The Entry of MethodHandle.linkToNative: calls a C function, on the first node.
Value call_down(JavaThread& thread, Method& primitive, const Value* arguments) noexcept;

}  // namespace cojvm::vm::jdk
