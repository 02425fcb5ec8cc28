#pragma once

#include <sys/utsname.h>
#include <unistd.h>

#include <cstdint>
#include <string>

namespace cojvm::launcher {

inline std::string host_name() {
  utsname system{};
  uname(&system);
  return system.nodename;
}

inline std::uint64_t host_memory_bytes() {
  return static_cast<std::uint64_t>(sysconf(_SC_PHYS_PAGES)) * sysconf(_SC_PAGESIZE);
}

}  // namespace cojvm::launcher
