#pragma once

#include "vm/runtime/java_thread.hpp"

namespace cojvm::vm::jdk {

/// What the java command does once its VM is up: finds the main method and calls it, or prints what was asked for.
void run_main(JavaThread& thread);

/// Decodes text from the command line.
Object* platform_string(JavaThread& thread, std::string_view text);

}  // namespace cojvm::vm::jdk
