#include "gpu/device/inventory.hpp"

#include <fmt/format.h>
#include <sys/utsname.h>

#include <algorithm>
#include <filesystem>

#include "gpu/device/driver_version.hpp"

namespace cojvm::gpu {
namespace {

// Results of cuInit.
constexpr int kStubLibrary = 34, kNoGpu = 100;

/// In the version of PTX that loops are compiled to.
constexpr const char* kTrialKernel = R"(
.version 7.8
.target sm_50
.address_size 64
.visible .entry trial(.param .u64 place, .param .u32 value) {
  .reg .b64 %place;
  .reg .b32 %value;
  ld.param.u64 %place, [place];
  ld.param.u32 %value, [value];
  st.global.u32 [%place], %value;
  ret;
}
)";
constexpr int kVirtualMemoryAttribute = 102;

/// These few functions of the driver have only plain types, so a build without the toolkit can still ask.
class PlainDriver {
 public:
  template <typename... Arguments>
  int call(const char* name, Arguments... arguments) const {
    return reinterpret_cast<int (*)(Arguments...)>(library_.require(name))(arguments...);
  }

  void require(const char* name, auto... arguments) const {
    const int result = call(name, arguments...);
    if (result == 0) return;
    const char* text = nullptr;
    call("cuGetErrorString", result, &text);
    throw NoDevice{fmt::format("{} failed: {}", name, text != nullptr ? text : std::to_string(result))};
  }

 private:
  SharedLibrary library_ = load_driver();
};

void run_trial_kernel(const PlainDriver& driver, int device) {
  int has_virtual_memory = 0;
  driver.require("cuDeviceGetAttribute", &has_virtual_memory, kVirtualMemoryAttribute, device);
  if (has_virtual_memory == 0) throw NoDevice{"the GPU lacks virtual memory management"};
  void* context = nullptr;
  void* module = nullptr;
  void* kernel = nullptr;
  std::uint64_t place = 0;
  std::uint32_t sent = 0xC0FFEE;
  std::uint32_t received = 0;
  std::array<void*, 2> parameters{&place, &sent};
  driver.require("cuDevicePrimaryCtxRetain", &context, device);
  driver.require("cuCtxSetCurrent", context);
  driver.require("cuModuleLoadDataEx", &module, kTrialKernel, 0U, nullptr, nullptr);
  driver.require("cuModuleGetFunction", &kernel, module, "trial");
  driver.require("cuMemAlloc_v2", &place, sizeof(sent));
  driver.require("cuLaunchKernel", kernel, 1U, 1U, 1U, 1U, 1U, 1U, 0U, nullptr, parameters.data(), nullptr);
  driver.require("cuMemcpyDtoH_v2", &received, place, sizeof(received));
  driver.require("cuDevicePrimaryCtxRelease_v2", device);
  if (received != sent) throw NoDevice{"a trial kernel gave a wrong result"};
}

std::string try_gpu(const PlainDriver& driver, int device) try {
  require_cuda_back_end();
  run_trial_kernel(driver, device);
  return "ran a kernel";
} catch (const NoDevice& problem) {
  return "unusable: " + problem.reason;
}

std::string describe_gpu(const PlainDriver& driver, int index) {
  int device = 0;
  std::array<char, 256> name{};
  std::size_t bytes = 0;
  driver.require("cuDeviceGet", &device, index);
  driver.require("cuDeviceTotalMem_v2", &bytes, device);
  driver.require("cuDeviceGetName", name.data(), static_cast<int>(name.size()), device);
  return fmt::format("{} with {:.1f} GiB ({})", name.data(), static_cast<double>(bytes) / (1 << 30),
                     try_gpu(driver, device));
}

bool has_gpu_device_file() {
  std::error_code ignored;
  return std::ranges::any_of(std::filesystem::directory_iterator("/dev", ignored), [](const auto& entry) {
    const std::string name = entry.path().filename();
    return name.starts_with("nvidia") && name.find_first_not_of("0123456789", sizeof("nvidia") - 1) == name.npos;
  });
}

/// A driver that finds no GPU is believed, since a scheduler may have hidden those of other jobs.
bool is_gpu_present() try {
  const SharedLibrary driver("the CUDA driver", {"libcuda.so.1"});
  const int result = reinterpret_cast<int (*)(unsigned)>(driver.require("cuInit"))(0);
  return result == kStubLibrary ? has_gpu_device_file() : result != kNoGpu;
} catch (const NoDevice&) {
  return has_gpu_device_file();
}

}  // namespace

std::string describe_gpus() try {
  const PlainDriver driver;
  int count = 0;
  driver.require("cuInit", 0U);
  driver.require("cuDeviceGetCount", &count);
  std::vector<std::string> gpus(count);
  for (int index = 0; index < count; ++index) gpus[index] = describe_gpu(driver, index);
  return gpus.empty() ? "none" : fmt::format("{}", fmt::join(gpus, ", "));
} catch (const NoDevice& problem) {
  return (is_gpu_present() ? "unusable: " : "none: ") + problem.reason;
}

void report_unusable_gpu(const std::string& reason) {
  utsname system{};
  uname(&system);
  if (is_gpu_present()) fmt::print(stderr, "cojvm: the GPU of {} cannot be used: {}\n", system.nodename, reason);
}

}  // namespace cojvm::gpu
