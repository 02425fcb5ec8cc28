#pragma once

#include "base/options.hpp"

namespace cojvm::launcher {

/// `--check`, on every node: the first prints what each host has, and how fast its link is.
[[noreturn]] void check_hosts(const base::Options& options);

}  // namespace cojvm::launcher
