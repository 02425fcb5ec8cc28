#pragma once

#include <string>
#include <vector>

namespace cojvm::launcher {

/// The hosts in a text such as `a, me@b:4, node[01-04,07] slots=4, c 4`, in order and with any repeats. Counts and
/// settings are about processes per core, and are ignored, because a node uses all its host's cores. Throws UsageError.
std::vector<std::string> expand_host_list(const std::string& text);

}  // namespace cojvm::launcher
