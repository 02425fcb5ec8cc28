#include "launcher/jdk.hpp"

#include <fstream>

namespace cojvm::launcher {

std::optional<Jdk> inspect_jdk(const std::filesystem::path& home) {
  constexpr std::string_view kKey = "JAVA_VERSION=\"";
  std::error_code error;
  const std::uintmax_t bytes = std::filesystem::file_size(home / "lib/modules", error);
  std::ifstream release(home / "release");
  for (std::string line; !error && std::getline(release, line);) {
    if (line.starts_with(kKey)) return Jdk{line.substr(kKey.size(), line.rfind('"') - kKey.size()), bytes};
  }
  return std::nullopt;
}

}  // namespace cojvm::launcher
