#pragma once

#include "vm/runtime/java_thread.hpp"
#include "vm/runtime/vm.hpp"

// --profile: where the threads of all nodes spend their processor time.
namespace cojvm::vm {

inline bool wants_profile() { return !the_vm.options->profile_file.empty(); }

/// On each node.
void start_profile();
/// On the first node: writes a line for each stack, with its methods from the outermost on, and its count of samples.
void write_profile(JavaThread& thread);

}  // namespace cojvm::vm
