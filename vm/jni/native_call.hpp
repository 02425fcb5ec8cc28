#pragma once

#include "vm/runtime/java_thread.hpp"

namespace cojvm::vm {

/// The Entry of native methods that are not builtins. They run on the first node, unless they are pure.
Value call_native(JavaThread& thread, Method& method, const Value* arguments) noexcept;

/// RegisterNatives; null unbinds.
void bind_native(Method& method, void* function);

}  // namespace cojvm::vm
