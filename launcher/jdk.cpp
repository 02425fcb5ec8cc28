#include "launcher/jdk.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/mman.h>
#include <unistd.h>
#include <algorithm>
#include <cstring>
#include <fstream>
#include <iomanip>
#include <sstream>

namespace cojvm::launcher {

unsigned Jdk::release() const { return std::strtoul(version.c_str(), nullptr, 10); }

std::string Jdk::version_text(Form form) const {
  std::string first = form == Form::classic ? fmt::format("openjdk version \"{}\"", version) : "openjdk " + version;
  if (!date.empty()) first += " " + date;
  if (build.ends_with("-LTS")) first += " LTS";
  return fmt::format("{}\nOpenJDK Runtime Environment (build {})\nCoJVM 64-Bit Server VM (build {}, mixed mode)\n",
                     first, build.empty() ? version : build, COJVM_VERSION);
}

std::optional<std::string> find_in_stock_vm(const std::filesystem::path& home, std::string_view start) {
  const int file = open((home / "lib/server/libjvm.so").c_str(), O_RDONLY | O_CLOEXEC);
  if (file < 0) return std::nullopt;
  const auto bytes = static_cast<std::size_t>(lseek(file, 0, SEEK_END));
  auto* library = static_cast<char*>(mmap(nullptr, bytes, PROT_READ, MAP_PRIVATE, file, 0));
  close(file);
  if (library == MAP_FAILED) return std::nullopt;
  auto* found = static_cast<char*>(memmem(library, bytes, start.data(), start.size()));
  std::string text = found != nullptr ? std::string(found, std::find(found, library + bytes, '\0')) : "";
  munmap(library, bytes);
  return text;
}

std::optional<Jdk> inspect_jdk(const std::filesystem::path& home) {
  std::error_code error;
  Jdk jdk{.class_library_bytes = std::filesystem::file_size(home / "lib/modules", error)};
  std::ifstream release(home / "release");
  for (std::string line; std::getline(release, line);) {
    std::istringstream words(line);
    std::string key, value;
    std::getline(words, key, '=') >> std::quoted(value);
    if (key == "JAVA_VERSION") jdk.version = value;
    if (key == "JAVA_VERSION_DATE") jdk.date = value;
    if (key == "JAVA_RUNTIME_VERSION") jdk.build = value;
  }
  if (!error && !release.is_open()) {
    // Some packagers leave that file out.
    constexpr std::string_view kBeforeBuild = "linux-amd64 JRE (";
    const std::string text = find_in_stock_vm(home, kBeforeBuild).value_or("");
    if (!text.empty()) jdk.build = text.substr(kBeforeBuild.size(), text.find(')') - kBeforeBuild.size());
    jdk.version = jdk.build.substr(0, jdk.build.find_first_of("+-"));
  }
  return error || jdk.version.empty() ? std::nullopt : std::optional(jdk);
}

}  // namespace cojvm::launcher
