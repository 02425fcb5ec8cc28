#pragma once

#include <filesystem>
#include <optional>
#include <string>

namespace cojvm::launcher {

struct Jdk {
  std::string version;  ///< Such as "17.0.15".
  std::uintmax_t class_library_bytes = 0;
};

/// Nothing unless the folder holds a JDK or a run-time image.
std::optional<Jdk> inspect_jdk(const std::filesystem::path& home);

}  // namespace cojvm::launcher
