#pragma once

// What mpirun is told. Its own settings go into the environment, under the names of both Open MPI 4 and 5, because each
// ignores the other's there. So nothing depends on finding out which one it is.

#include <map>
#include <optional>

#include "launcher/command_line.hpp"

namespace cojvm::launcher {

struct MpirunSettings {
  std::vector<std::string> arguments;
  /// One without a value is removed.
  std::map<std::string, std::optional<std::string>> variables;
};

MpirunSettings settings_for_one_host(const Command& command, const std::string& session_folder);
/// `shield` is the library to preload into Open MPI's daemons, or empty.
MpirunSettings settings_for_several_hosts(const Command& command, const std::string& shield);

/// Whether a path needs no quotes, for which neither LD_PRELOAD nor Open MPI's commands have any means.
bool is_plain_word(std::string_view text);

/// Empty if it is not set.
std::string variable(const char* name);

}  // namespace cojvm::launcher
