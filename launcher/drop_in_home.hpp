#pragma once

#include <filesystem>
#include <optional>

// A drop-in home serves as JAVA_HOME. It is a folder of links: `bin/java` leads to cojvm-launch, `jdk` to a JDK, and
// all the rest into that.
namespace cojvm::launcher {

/// The JDK behind a drop-in home; any other folder itself.
std::filesystem::path jdk_behind(const std::filesystem::path& home);
/// The home whose bin/java the program is, or leads to through links.
std::optional<std::filesystem::path> drop_in_home_of(std::filesystem::path program);
/// Makes it if need be: in the installation for the default JDK, and else in the user's cache. Throws
/// std::filesystem::filesystem_error.
std::filesystem::path drop_in_home_for(const std::filesystem::path& jdk, const std::filesystem::path& prefix);

}  // namespace cojvm::launcher
