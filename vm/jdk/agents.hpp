#pragma once

#include "vm/runtime/classes/loading.hpp"

// java.lang.instrument. Agents transform classes as they are defined; none is changed afterwards.
namespace cojvm::vm::jdk {

/// On the first node: those of -javaagent, in order.
void start_agents(JavaThread& thread);

/// As in Library.
void transform_class(JavaThread& thread, const Definition& definition, base::Bytes& bytes);

}  // namespace cojvm::vm::jdk
