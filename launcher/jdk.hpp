#pragma once

#include <filesystem>
#include <optional>
#include <string>

namespace cojvm::launcher {

struct Jdk {
  std::string version;  ///< Such as "17.0.15".
  std::uintmax_t class_library_bytes = 0;
  /// These may be empty.
  std::string date;
  std::string build;

  /// The first number of the version.
  unsigned release() const;
  /// The three lines that `java -version` prints on stderr, or `java --version` on stdout.
  enum class Form : std::uint8_t { classic, modern };
  std::string version_text(Form form) const;
};

/// The text from a place in the JDK's own VM, where it has `start`, to the end of that C string. Empty if it has no
/// such place, and nothing if the JDK has no VM.
std::optional<std::string> find_in_stock_vm(const std::filesystem::path& home, std::string_view start);

/// Nothing unless the folder holds a JDK or a run-time image.
std::optional<Jdk> inspect_jdk(const std::filesystem::path& home);

}  // namespace cojvm::launcher
