// NVIDIA's run-time compiler is loaded at its first use, so only programs that bring CUDA C++ need it.

#include "gpu/device/nvrtc.hpp"

#include "gpu/device/driver_version.hpp"

std::vector<std::string> cojvm::gpu::nvrtc_candidates(int driver_version, const std::string& toolkit) {
  std::vector<std::string> files;
  for (int major = driver_version / 1000; major >= kOldestCuda / 1000; --major) {
    const std::string file = fmt::format("libnvrtc.so.{}", major);
    files.insert(files.end(), {file, fmt::format("{}/lib64/{}", toolkit, file),
                               fmt::format("/usr/local/cuda-{}/lib64/{}", major, file)});
  }
  return files;
}

#if defined(COJVM_CUDA_HOME) && __has_include(<nvrtc.h>)

#include <cuda.h>
#include <nvrtc.h>

#include <algorithm>
#include <filesystem>
#include <sstream>

namespace cojvm::gpu {
namespace {

std::filesystem::path toolkit() {
  const char* chosen = std::getenv("CUDA_HOME");
  return chosen != nullptr ? chosen : COJVM_CUDA_HOME;
}

class Nvrtc {
  const SharedLibrary library_{
      "the NVRTC for this driver",
      nvrtc_candidates(std::max(driver_version().value_or(CUDA_VERSION), kOldestCuda), toolkit())};

 public:
  COJVM_LIBRARY_FUNCTION(error_text, nvrtcGetErrorString);
  COJVM_LIBRARY_FUNCTION(count_capabilities, nvrtcGetNumSupportedArchs);
  COJVM_LIBRARY_FUNCTION(get_capabilities, nvrtcGetSupportedArchs);
  COJVM_LIBRARY_FUNCTION(create, nvrtcCreateProgram);
  COJVM_LIBRARY_FUNCTION(destroy, nvrtcDestroyProgram);
  COJVM_LIBRARY_FUNCTION(add_name, nvrtcAddNameExpression);
  COJVM_LIBRARY_FUNCTION(get_symbol, nvrtcGetLoweredName);
  COJVM_LIBRARY_FUNCTION(compile, nvrtcCompileProgram);
  COJVM_LIBRARY_FUNCTION(log_size, nvrtcGetProgramLogSize);
  COJVM_LIBRARY_FUNCTION(get_log, nvrtcGetProgramLog);
  COJVM_LIBRARY_FUNCTION(ptx_size, nvrtcGetPTXSize);
  COJVM_LIBRARY_FUNCTION(get_ptx, nvrtcGetPTX);
  COJVM_LIBRARY_FUNCTION(machine_code_size, nvrtcGetCUBINSize);
  COJVM_LIBRARY_FUNCTION(get_machine_code, nvrtcGetCUBIN);

  void check(nvrtcResult result) const {
    if (result != NVRTC_SUCCESS) throw NoDevice{fmt::format("NVRTC failed: {}", error_text(result))};
  }

  std::string output(nvrtcProgram program, decltype(log_size) measure, decltype(get_log) fetch) const {
    std::size_t size = 0;
    check(measure(program, &size));
    std::string bytes(size, '\0');
    check(fetch(program, bytes.data()));
    return bytes;
  }
  std::string text(nvrtcProgram program, decltype(log_size) measure, decltype(get_log) fetch) const {
    const std::string bytes = output(program, measure, fetch);
    return bytes.substr(0, bytes.find('\0'));
  }

  /// Those of its own toolkit, which need not be the build's.
  std::filesystem::path headers() const {
    Dl_info library{};
    dladdr(reinterpret_cast<void*>(create), &library);
    const std::filesystem::path beside = std::filesystem::path(library.dli_fname).parent_path() / "../include";
    return std::filesystem::exists(beside / "cuda_fp16.h") ? beside : toolkit() / "include";
  }

  /// The newest that it knows and that the device can run.
  unsigned capability_for(unsigned device) const {
    int count = 0;
    check(count_capabilities(&count));
    std::vector<int> ascending(count);
    check(get_capabilities(ascending.data()));
    const auto newer = std::ranges::upper_bound(ascending, static_cast<int>(device));
    if (newer == ascending.begin()) throw NoDevice{"the GPU is too old for this NVRTC"};
    return *std::prev(newer);
  }
};

/// From an entry's declarations, such as ".param .u32 k_param_0" and ".param .align 4 .b8 k_param_1[12]".
std::vector<std::size_t> parameter_sizes(const std::string& ptx, const std::string& symbol) {
  const std::size_t entry = ptx.find(".entry " + symbol + "(");
  if (entry == std::string::npos) throw BadSource{"the name is not that of a __global__ function"};
  std::istringstream words(ptx.substr(entry, ptx.find(')', entry) - entry));
  std::vector<std::size_t> sizes;
  for (std::string word; words >> word;) {
    const bool is_type = word.size() > 2 && word[0] == '.' && std::isdigit(word[2]) != 0;
    if (is_type) sizes.push_back(std::stoul(word.substr(2)) / 8);
    if (const std::size_t count = word.find('['); count != std::string::npos && !sizes.empty()) {
      sizes.back() *= std::stoul(word.substr(count + 1));
    }
  }
  return sizes;
}

}  // namespace

CompiledSource compile_with_nvrtc(const std::string& source, const std::string& name, unsigned capability) {
  static const Nvrtc nvrtc;
  nvrtcProgram program = nullptr;
  nvrtc.check(nvrtc.create(&program, source.c_str(), "kernel.cu", 0, nullptr, nullptr));
  const std::unique_ptr<nvrtcProgram, decltype(nvrtc.destroy)> owner(&program, nvrtc.destroy);
  nvrtc.check(nvrtc.add_name(program, name.c_str()));

  const unsigned known = nvrtc.capability_for(capability);
  const std::string target = fmt::format("--gpu-architecture={}_{}", known == capability ? "sm" : "compute", known);
  const std::string headers = fmt::format("--include-path={}", nvrtc.headers().string());
  const std::array options{target.c_str(), headers.c_str()};
  const nvrtcResult result = nvrtc.compile(program, options.size(), options.data());
  if (result == NVRTC_ERROR_COMPILATION) throw BadSource{nvrtc.text(program, nvrtc.log_size, nvrtc.get_log)};
  nvrtc.check(result);

  const char* symbol = nullptr;
  nvrtc.check(nvrtc.get_symbol(program, name.c_str(), &symbol));
  CompiledSource compiled{.ptx = nvrtc.text(program, nvrtc.ptx_size, nvrtc.get_ptx), .symbol = symbol};
  compiled.image =
      known == capability ? nvrtc.output(program, nvrtc.machine_code_size, nvrtc.get_machine_code) : compiled.ptx;
  compiled.parameter_bytes = parameter_sizes(compiled.ptx, compiled.symbol);
  return compiled;
}

}  // namespace cojvm::gpu

#else

cojvm::gpu::CompiledSource cojvm::gpu::compile_with_nvrtc(const std::string& /*source*/, const std::string& /*name*/,
                                                          unsigned /*capability*/) {
  throw NoDevice{"this CoJVM was built without NVRTC's header"};
}

#endif
