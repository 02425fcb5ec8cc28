#include "base/host_limits.hpp"

#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <fstream>
#include <sstream>
#include <string>
#include <vector>

namespace cojvm::base {
namespace {

namespace fs = std::filesystem;

constexpr int kStrictOvercommit = 2;

bool lists(const std::string& names, const std::string& name) {
  return ("," + names + ",").find("," + name + ",") != std::string::npos;
}

/// This process's place in the hierarchy of a controller, from lines such as "4:cpu,cpuacct:/a/b". Version 2 has one
/// hierarchy, whose list of controllers is empty.
std::optional<fs::path> own_group(const fs::path& root, const std::string& controller) {
  std::ifstream groups(root / "proc/self/cgroup");
  for (std::string id, controllers, path;
       std::getline(groups, id, ':') && std::getline(groups, controllers, ':') && std::getline(groups, path);) {
    if (lists(controllers, controller)) return path;
  }
  return std::nullopt;
}

struct Mount {
  fs::path shown;  ///< The part of the file system that appears at the mount point.
  fs::path point;
  std::string type;
  std::string options;
};

Mount parse_mount(const std::string& line) {
  std::istringstream words(line);
  std::string skipped;
  Mount mount;
  words >> skipped >> skipped >> skipped >> mount.shown >> mount.point;
  while (words >> skipped && skipped != "-") {
  }
  words >> mount.type >> skipped >> mount.options;
  return mount;
}

/// The folders of this process's group and of those above it, whose limits all apply.
std::vector<fs::path> group_folders(const fs::path& root, const std::string& controller) {
  std::vector<fs::path> folders;
  std::ifstream mounts(root / "proc/self/mountinfo");
  for (std::string line; std::getline(mounts, line);) {
    if (line.find(" - cgroup") == std::string::npos) continue;
    const Mount mount = parse_mount(line);
    const bool is_unified = mount.type == "cgroup2";
    if (!is_unified && !lists(mount.options, controller)) continue;
    const std::optional<fs::path> group = own_group(root, is_unified ? "" : controller);
    if (!group) continue;
    const fs::path below = group->lexically_relative(mount.shown);
    if (below.empty() || *below.begin() == "..") continue;
    folders.push_back(root / mount.point.relative_path());
    for (const fs::path& name : below) folders.push_back(folders.back() / name);
  }
  return folders;
}

/// Nothing for "max" and -1, which stand for no limit, or for a file that is absent.
std::optional<std::uint64_t> read_limit(std::istream&& file) {
  std::int64_t limit = 0;
  return file >> limit && limit > 0 ? std::optional<std::uint64_t>(limit) : std::nullopt;
}

std::optional<unsigned> quota_in(const fs::path& folder) {
  std::int64_t time = 0;
  std::int64_t period = 0;
  if (!(std::ifstream(folder / "cpu.max") >> time >> period)) {
    std::ifstream(folder / "cpu.cfs_quota_us") >> time;
    std::ifstream(folder / "cpu.cfs_period_us") >> period;
  }
  if (time <= 0 || period <= 0) return std::nullopt;
  return (time + period - 1) / period;
}

std::uint64_t uncommitted_bytes(const fs::path& root) {
  std::int64_t kilobytes = 0;
  std::ifstream figures(root / "proc/meminfo");
  for (std::string name, rest; figures >> name && std::getline(figures, rest);) {
    if (name == "CommitLimit:") kilobytes += std::stoll(rest);
    if (name == "Committed_AS:") kilobytes -= std::stoll(rest);
  }
  return std::max<std::int64_t>(kilobytes, 0) << 10;
}

}  // namespace

std::uint64_t usable_memory_bytes(const fs::path& root) {
  std::uint64_t bytes = static_cast<std::uint64_t>(sysconf(_SC_PHYS_PAGES)) * sysconf(_SC_PAGESIZE);
  for (const fs::path& folder : group_folders(root, "memory")) {
    for (const char* name : {"memory.max", "memory.high", "memory.limit_in_bytes"}) {
      bytes = std::min(bytes, read_limit(std::ifstream(folder / name)).value_or(bytes));
    }
  }
  return bytes;
}

std::optional<CpuQuota> cpu_quota(const fs::path& root) {
  std::optional<CpuQuota> tightest;
  for (const fs::path& folder : group_folders(root, "cpu")) {
    const std::optional<unsigned> cores = quota_in(folder);
    if (!cores || (tightest && tightest->cores <= *cores)) continue;
    // Every container calls its own group "/", but the inode tells them apart.
    struct stat status{};
    stat(folder.c_str(), &status);
    tightest = {*cores, status.st_ino};
  }
  return tightest;
}

std::uint64_t reservable_bytes(unsigned processes, const fs::path& root) {
  std::uint64_t bytes = RLIM_INFINITY;
  for (const int resource : {RLIMIT_AS, RLIMIT_DATA}) {
    if (rlimit limit{}; getrlimit(resource, &limit) == 0) bytes = std::min<std::uint64_t>(bytes, limit.rlim_cur);
  }
  int overcommit = 0;
  std::ifstream(root / "proc/sys/vm/overcommit_memory") >> overcommit;
  return overcommit == kStrictOvercommit ? std::min(bytes, uncommitted_bytes(root) / processes) : bytes;
}

}  // namespace cojvm::base
