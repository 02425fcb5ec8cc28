#pragma once

#include <filesystem>
#include <string>

namespace cojvm::launcher {

/// Replaces each entry that is `*`, or ends in `/*`, by the jars in that folder.
std::string expand_class_path(std::string_view class_path);

/// The bundled JDK, or else the one of the build.
std::filesystem::path default_java_home(const std::filesystem::path& prefix);
/// The JDK that the user chose, or else the default one. Throws UsageError.
std::string find_java_home(const std::string& chosen, const std::filesystem::path& prefix);

}  // namespace cojvm::launcher
