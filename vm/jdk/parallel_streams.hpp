#pragma once

#include "vm/model/class.hpp"

namespace cojvm::vm::jdk {

/// Lets the terminal operations of a class of streams offer their parallel pipelines as loops.
void watch_parallel_streams(Class& klass);

}  // namespace cojvm::vm::jdk
