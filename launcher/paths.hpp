#pragma once

#include <filesystem>
#include <string>

namespace cojvm::launcher {

/// Replaces each entry that is `*`, or ends in `/*`, by the jars in that folder.
std::string expand_class_path(std::string_view class_path);

/// The JDK that the user chose, or else the bundled one, or else the one of the build. Throws UsageError.
std::string find_java_home(const std::string& chosen, const std::filesystem::path& prefix);

}  // namespace cojvm::launcher
