#pragma once

#include <optional>
#include <string>

#include "base/wire.hpp"

// Where the boot loader finds class files, on the first node.
namespace cojvm::vm::jdk {

struct BootClassFile {
  base::Bytes bytes;
  /// As the library wants it for a Package: "jrt:/" and a module, or a folder or a jar.
  std::string location;
};

/// From the module's patches, or else the run-time image.
std::optional<BootClassFile> read_from_module(const std::string& module, std::string_view class_name);
/// From CoJVM's own classes, -Xbootclasspath/a, and what agents have added to that.
std::optional<BootClassFile> read_from_boot_class_path(std::string_view class_name);
void append_to_boot_class_path(const std::string& jar);

}  // namespace cojvm::vm::jdk
