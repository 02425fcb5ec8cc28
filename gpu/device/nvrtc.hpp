#pragma once

#include <string>
#include <vector>

namespace cojvm::gpu {

struct CompiledSource {
  std::string ptx;
  std::string image;   ///< For the driver: machine code, or PTX if NVRTC is older than the device.
  std::string symbol;  ///< Of the kernel.
  std::vector<std::size_t> parameter_bytes;
};

/// Where to look for NVRTC, best first. A driver cannot load the code of a later major version than its own.
std::vector<std::string> nvrtc_candidates(int driver_version, const std::string& toolkit);

/// Compiles CUDA C++ for a compute capability, such as 90. `name` is a kernel's, as C++ would write it. Throws
/// BadSource, or NoDevice without NVRTC. It needs no GPU.
CompiledSource compile_with_nvrtc(const std::string& source, const std::string& name, unsigned capability);

}  // namespace cojvm::gpu
