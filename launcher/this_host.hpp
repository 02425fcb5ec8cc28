#pragma once

#include <sys/utsname.h>

#include <string>

namespace cojvm::launcher {

inline std::string host_name() {
  utsname system{};
  uname(&system);
  return system.nodename;
}

}  // namespace cojvm::launcher
