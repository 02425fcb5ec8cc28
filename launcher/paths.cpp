#include "launcher/paths.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <vector>

#include "launcher/command_line.hpp"
#include "launcher/drop_in_home.hpp"
#include "launcher/jdk.hpp"

namespace cojvm::launcher {
namespace {

namespace fs = std::filesystem;

std::vector<std::string> jars_in(const std::string& folder) {
  std::vector<std::string> jars;
  std::error_code ignored;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder.empty() ? "." : folder, ignored)) {
    const std::string name = entry.path().filename();
    if (name.ends_with(".jar") || name.ends_with(".JAR")) jars.push_back(folder + name);
  }
  std::ranges::sort(jars);
  return jars;
}

}  // namespace

std::string expand_class_path(std::string_view class_path) {
  std::vector<std::string> entries;
  for (std::size_t start = 0; start <= class_path.size();) {
    const std::string entry(class_path.substr(start, class_path.find(':', start) - start));
    start += entry.size() + 1;
    std::vector<std::string> jars;
    if (entry == "*" || entry.ends_with("/*")) jars = jars_in(entry.substr(0, entry.size() - 1));
    if (jars.empty()) jars = {entry};
    entries.insert(entries.end(), jars.begin(), jars.end());
  }
  return fmt::format("{}", fmt::join(entries, ":"));
}

fs::path default_java_home(const fs::path& prefix) {
  return fs::exists(prefix / "jdk") ? prefix / "jdk" : COJVM_JAVA_HOME;
}

std::string find_java_home(const std::string& chosen, const fs::path& prefix) {
  const fs::path home = chosen.empty() ? default_java_home(prefix) : jdk_behind(chosen);
  const std::optional<Jdk> jdk = inspect_jdk(home);
  if (!jdk || (jdk->release() != 17 && jdk->release() != 21 && jdk->release() != 25)) {
    throw UsageError(
        fmt::format("no OpenJDK 17, 21 or 25 at {}{}: install one, such as Debian's openjdk-17-jdk-headless, or name "
                    "one with --java-home",
                    home.string(), jdk ? ", but version " + jdk->version : ""));
  }
  return fs::canonical(home);
}

}  // namespace cojvm::launcher
