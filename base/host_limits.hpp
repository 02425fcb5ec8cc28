#pragma once

// How much of its host a process may use: a scheduler, a container or the shell may allow less than there is.

#include <cstdint>
#include <filesystem>
#include <optional>

namespace cojvm::base {

/// The host's memory, or the least limit of this process's control groups. Tests put /proc and /sys under `root`.
std::uint64_t usable_memory_bytes(const std::filesystem::path& root = "/");

struct CpuQuota {
  unsigned cores = 0;       ///< Rounded up.
  std::uint64_t group = 0;  ///< The same for the processes on one kernel that share the quota.
};

/// The tightest one of this process's control groups.
std::optional<CpuQuota> cpu_quota(const std::filesystem::path& root = "/");

/// The most address space that each of so many like processes can reserve, given `ulimit -v`, `ulimit -d`, and strict
/// overcommit, under which untouched memory counts too.
std::uint64_t reservable_bytes(unsigned processes, const std::filesystem::path& root = "/");

}  // namespace cojvm::base
