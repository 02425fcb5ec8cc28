#pragma once

#include "base/options.hpp"

namespace cojvm::launcher {

/// Assembles this node's runtime and runs its part of the program. It lives in libjvm.so.
[[noreturn, gnu::visibility("default")]] void run_node(const base::Options& options);

}  // namespace cojvm::launcher
