#pragma once

#include <filesystem>
#include <optional>
#include <stdexcept>

#include "base/options.hpp"

namespace cojvm::launcher {

/// A mistake on the command line, in words for the user.
struct UsageError : std::runtime_error {
  using std::runtime_error::runtime_error;
};

struct Command {
  base::Options options;
  /// Without repeats. Empty means this host alone or, with several hosts, the scheduler's allocation.
  std::vector<std::string> hosts;
  /// If not empty, print this and do nothing else.
  std::string information;
  /// For stderr, before anything else.
  std::string notes;
  bool prints_java_home = false;
};

/// `prefix` is the folder that holds CoJVM's bin/ and lib/. `home` is the drop-in home, if the launcher was started as
/// its bin/java. Options in the environment count too. Throws UsageError.
Command parse_command_line(const std::vector<std::string>& arguments, const std::filesystem::path& prefix,
                           const std::optional<std::filesystem::path>& home = std::nullopt);

}  // namespace cojvm::launcher
