#pragma once

#include "vm/value.hpp"

namespace cojvm::vm::jdk {

/// From now on SIGQUIT asks for a thread dump, which the first node prints once it has booted.
void catch_dump_signal();
void start_signal_dispatcher(Object* system_group);

}  // namespace cojvm::vm::jdk
