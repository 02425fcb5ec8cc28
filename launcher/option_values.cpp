#include "launcher/option_values.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <charconv>
#include <cstring>

#include "launcher/command_line.hpp"

namespace cojvm::launcher {

std::uint64_t parse_size(std::string_view text, std::string_view option) {
  std::uint64_t number = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  const std::string_view unit(end, text.data() + text.size());
  const std::size_t power = unit.empty() ? 0 : std::string_view("_kmgt").find(std::tolower(unit[0] & 0xff), 1);
  if (error != std::errc() || unit.size() > 1 || power == std::string_view::npos || number > UINT64_MAX >> 10 * power) {
    throw UsageError(fmt::format("{} needs a size such as 512m or 4g, not '{}'", option, text));
  }
  return number << 10 * power;
}

std::string why_unwritable(const std::filesystem::path& file) {
  if (file.empty()) return "the file name is missing";
  std::error_code ignored;
  const bool is_folder = std::filesystem::is_directory(file, ignored);
  const std::filesystem::path needed = std::filesystem::exists(file, ignored) ? file : file.parent_path() / ".";
  if (!is_folder && access(needed.c_str(), W_OK) == 0) return {};
  return fmt::format("cannot write {}: {}", file.string(), std::strerror(is_folder ? EISDIR : errno));
}

}  // namespace cojvm::launcher
