#include "launcher/drop_in_home.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include "launcher/paths.hpp"

namespace cojvm::launcher {
namespace {

namespace fs = std::filesystem;

bool is_drop_in_home(const fs::path& folder) {
  std::error_code ignored;
  return fs::is_symlink(folder / "jdk", ignored) && fs::is_symlink(folder / "bin/java", ignored);
}

bool are_same(const fs::path& one, const fs::path& other) {
  std::error_code ignored;
  return fs::equivalent(one, other, ignored);
}

/// Several launchers may make the same home at once, so it appears whole or not at all.
void make_home(const fs::path& home, const fs::path& jdk, const fs::path& link_to_jdk,
               const fs::path& link_to_launcher) {
  const fs::path draft = fmt::format("{}.{}", home.string(), getpid());
  fs::remove_all(draft);
  fs::create_directories(draft / "bin");
  fs::create_symlink(link_to_jdk, draft / "jdk");
  fs::create_symlink(link_to_launcher, draft / "bin/java");
  for (const fs::path folder : {"", "bin"}) {
    std::error_code ignored;
    for (const fs::directory_entry& entry : fs::directory_iterator(jdk / folder, ignored)) {
      const fs::path name = folder / entry.path().filename();
      if (!fs::exists(fs::symlink_status(draft / name)))
        fs::create_symlink((folder.empty() ? "jdk" : "../jdk") / name, draft / name);
    }
  }
  std::error_code error;
  fs::rename(draft, home, error);
  fs::remove_all(draft);
  if (!is_drop_in_home(home)) throw fs::filesystem_error("cannot rename", draft, home, error);
}

fs::path cache_folder() {
  if (const char* chosen = std::getenv("XDG_CACHE_HOME"); chosen != nullptr && *chosen == '/') return chosen;
  if (const char* home = std::getenv("HOME"); home != nullptr && *home == '/') return fs::path(home) / ".cache";
  throw fs::filesystem_error("neither XDG_CACHE_HOME nor HOME is set",
                             std::make_error_code(std::errc::no_such_file_or_directory));
}

}  // namespace

fs::path jdk_behind(const fs::path& home) { return is_drop_in_home(home) ? home / "jdk" : home; }

std::optional<fs::path> drop_in_home_of(fs::path program) {
  for (std::error_code ignored; fs::is_symlink(program, ignored);) {
    const fs::path folder = fs::canonical(fs::absolute(program).parent_path());
    if (program.filename() == "java" && is_drop_in_home(folder.parent_path())) return folder.parent_path();
    program = folder / fs::read_symlink(program);
  }
  return std::nullopt;
}

fs::path drop_in_home_for(const fs::path& jdk, const fs::path& prefix) {
  fs::path home = prefix / "java-home";
  // Its links into the installation are relative, so that the whole can be moved.
  if (!is_drop_in_home(home) && are_same(jdk, default_java_home(prefix)) && access(prefix.c_str(), W_OK) == 0)
    make_home(home, jdk, jdk.parent_path() == prefix ? ".." / jdk.filename() : jdk, "../../bin/cojvm-launch");
  if (are_same(home / "jdk", jdk)) return home;

  const std::size_t hash = std::hash<std::string>()(prefix.string() + ":" + jdk.string());
  home = cache_folder() / fmt::format("cojvm/java-home-{:016x}", hash);
  if (!is_drop_in_home(home)) make_home(home, jdk, jdk, prefix / "bin/cojvm-launch");
  return home;
}

}  // namespace cojvm::launcher
