#include "gpu/device/driver_version.hpp"

namespace cojvm::gpu {
namespace {

SharedLibrary load_any_driver() { return {"the CUDA driver", {"libcuda.so.1"}}; }

}  // namespace

SharedLibrary load_driver() {
  if (const std::optional<int> version = driver_version(); version && *version < kOldestCuda) {
    throw NoDevice{fmt::format("the CUDA driver is too old: it runs CUDA {}.{}, and CoJVM needs 12.2 (driver 535)",
                               *version / 1000, *version % 1000 / 10)};
  }
  return load_any_driver();
}

std::optional<int> driver_version() try {
  int version = 0;
  const auto ask = reinterpret_cast<int (*)(int*)>(load_any_driver().require("cuDriverGetVersion"));
  return ask(&version) == 0 ? std::optional(version) : std::nullopt;
} catch (const NoDevice&) {
  return std::nullopt;
}

}  // namespace cojvm::gpu
