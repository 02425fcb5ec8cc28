#pragma once

#include <filesystem>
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
};

/// `prefix` is the folder that holds CoJVM's bin/ and lib/. Throws UsageError.
Command parse_command_line(const std::vector<std::string>& arguments, const std::filesystem::path& prefix);

}  // namespace cojvm::launcher
