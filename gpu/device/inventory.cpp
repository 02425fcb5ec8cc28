#include "gpu/device/inventory.hpp"

#include <fmt/format.h>

#include "gpu/device/shared_library.hpp"

namespace cojvm::gpu {

// These few functions of the driver have only plain types, so a build without the toolkit can still ask.
std::string describe_gpus() try {
  const SharedLibrary driver("the CUDA driver", {"libcuda.so.1"});
  const auto succeeds = [&](const char* name, auto... arguments) {
    const auto function = reinterpret_cast<int (*)(decltype(arguments)...)>(driver.require(name));
    return function(arguments...) == 0;
  };
  int count = 0;
  if (!succeeds("cuInit", 0U) || !succeeds("cuDeviceGetCount", &count)) count = 0;
  std::vector<std::string> gpus;
  for (int index = 0; index < count; ++index) {
    int device = 0;
    std::array<char, 256> name{};
    std::size_t bytes = 0;
    if (succeeds("cuDeviceGet", &device, index) && succeeds("cuDeviceTotalMem_v2", &bytes, device) &&
        succeeds("cuDeviceGetName", name.data(), static_cast<int>(name.size()), device)) {
      gpus.push_back(fmt::format("{} with {:.1f} GiB", name.data(), static_cast<double>(bytes) / (1 << 30)));
    }
  }
  if (gpus.empty()) return "none: the CUDA driver finds no usable GPU";
  return fmt::format("{}{}", fmt::join(gpus, ", "), libdevice().empty() ? "; unused, as this build lacks CUDA" : "");
} catch (const NoDevice& absent) {
  return "none: " + absent.reason;
}

}  // namespace cojvm::gpu
