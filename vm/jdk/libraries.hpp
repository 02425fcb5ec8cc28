#pragma once

// The JDK's own native libraries that the VM loads itself.

#include <optional>
#include <string>

#include "base/wire.hpp"

namespace cojvm::vm::jdk {

/// For dlsym. Ends the job if there is none.
void* open_library(std::string_view name);

/// Null if libjava has no such function.
void* find_in_libjava(const std::string& symbol);

/// A class file from the JDK's run-time image.
std::optional<base::Bytes> read_from_image(const std::string& module, std::string_view class_name);

/// Every node maps the run-time image here, so these raw addresses, unlike all others, can be read on any node.
base::ByteView mapped_image();

}  // namespace cojvm::vm::jdk
