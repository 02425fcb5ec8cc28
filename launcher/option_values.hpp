#pragma once

#include <cstdint>
#include <filesystem>
#include <string>

namespace cojvm::launcher {

/// From a form such as "512m". Throws UsageError, naming the option.
std::uint64_t parse_size(std::string_view text, std::string_view option);

/// Empty if there is no reason. It is better to know before a long run than after it.
std::string why_unwritable(const std::filesystem::path& file);

}  // namespace cojvm::launcher
