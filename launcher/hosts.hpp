#pragma once

// Which hosts a job runs on. These functions throw UsageError.

#include <string>
#include <vector>

namespace cojvm::launcher {

/// Each host once, from the pieces between the commas of a list; see host_list.hpp.
std::vector<std::string> parse_hosts(const std::vector<std::string>& pieces);
/// The same from a host file, with such a list on each line.
std::vector<std::string> read_host_file(const std::string& path);

/// Moves the launcher's own host to the front: the first node takes over the launcher's streams.
void put_this_host_first(std::vector<std::string>& hosts);

}  // namespace cojvm::launcher
