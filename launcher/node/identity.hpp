#pragma once

#include <string>

namespace cojvm::launcher {

/// The version, and the linker's hash of libjvm.so. Messages have no meaning between different builds.
std::string build_identity();

/// The version, and the size of the class library, whose classes every node must lay out alike. "none" if it is absent.
std::string jdk_identity(const std::string& java_home);

}  // namespace cojvm::launcher
