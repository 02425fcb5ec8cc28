#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace cojvm::launcher {

/// Throws UsageError, naming the file as a `role`.
std::string read_text_file(const std::string& path, std::string_view role);

/// The arguments in an @file, by the java command's rules for quotes, escapes and comments.
std::vector<std::string> split_argument_file(std::string_view text);
/// The options in an environment variable, which has quotes but neither escapes nor comments. Throws UsageError.
std::vector<std::string> split_variable(std::string_view name, std::string_view text);

}  // namespace cojvm::launcher
