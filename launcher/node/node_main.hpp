#pragma once

#include <string>
#include <vector>

namespace cojvm::launcher {

/// Joins the job, assembles this node's runtime and runs its part of the program.
[[noreturn, gnu::visibility("default")]] void node_main(const std::vector<std::string>& arguments);

}  // namespace cojvm::launcher
