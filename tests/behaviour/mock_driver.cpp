// A CUDA driver for MOCK_CUDA_VERSION with one GPU, whose memory is the host's. It cannot run PTX: it notes each launch
// in the file "launches", and does only what the trial kernel of --check would. The function MOCK_CUDA_FAILS fails with
// MOCK_CUDA_ERROR. The build adds a stub for every other function that driver 535 has, and for no later one.

#include <sys/mman.h>

#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <fstream>
#include <string_view>

namespace {

constexpr std::size_t kMemoryBytes = std::size_t{1} << 30;

const char* variable(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

int result_of(std::string_view function) {
  return function == variable("MOCK_CUDA_FAILS") ? std::atoi(variable("MOCK_CUDA_ERROR")) : 0;
}

template <typename T, typename Value>
int give(T* place, Value value) {
  *place = static_cast<T>(value);
  return 0;
}

int give_handle(void** place) {
  static char object;
  return give(place, &object);
}

int allocate(void** place, std::size_t bytes) {
  return give(place, mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0));
}

int copy(void* to, const void* from, std::size_t bytes) {
  std::memmove(to, from, bytes);
  return 0;
}

}  // namespace

// Each declares only the first of its parameters, as far as it needs them.
#pragma GCC visibility push(default)
extern "C" {

int cuInit() { return result_of("cuInit"); }
int cuDriverGetVersion(int* version) { return give(version, std::atoi(variable("MOCK_CUDA_VERSION"))); }
int cuGetErrorString(int /*error*/, const char** text) { return give(text, "a mock failure"); }
int cuDeviceGetCount(int* count) { return give(count, 1); }
int cuDeviceGet(int* device) { return give(device, 0); }
int cuDeviceTotalMem_v2(std::size_t* bytes) { return give(bytes, kMemoryBytes); }
int cuMemGetInfo_v2(std::size_t* free, std::size_t* total) { return give(free, *total = kMemoryBytes); }

int cuDeviceGetName(char* name, int size) {
  std::snprintf(name, size, "Mock GPU");
  return 0;
}

int cuDeviceGetAttribute(int* value, int attribute) {
  constexpr int kThreadsPerMultiprocessor = 39, kMajorCapability = 75, kMinorCapability = 76;
  if (attribute == kThreadsPerMultiprocessor) return give(value, 2048);
  if (attribute == kMajorCapability) return give(value, 8);
  return give(value, attribute == kMinorCapability ? 0 : 1);
}

int cuDevicePrimaryCtxRetain(void** context) { return give_handle(context); }
int cuStreamCreate(void** stream) { return give_handle(stream); }
int cuEventCreate(void** event) { return give_handle(event); }
int cuMemCreate(void** memory) { return give_handle(memory); }
int cuModuleLoadDataEx(void** module) { return give_handle(module) + result_of("cuModuleLoadDataEx"); }
int cuModuleGetFunction(char** function, void* /*module*/, const char* name) { return give(function, strdup(name)); }
int cuEventElapsedTime(float* milliseconds) { return give(milliseconds, 1); }

int cuMemAlloc_v2(void** place, std::size_t bytes) { return allocate(place, bytes); }
int cuMemHostGetDevicePointer_v2(void** place, void* host) { return give(place, host); }
int cuMemAddressReserve(void** place, std::size_t bytes) { return allocate(place, bytes); }
int cuMemcpyAsync(void* to, const void* from, std::size_t bytes) { return copy(to, from, bytes); }
int cuMemsetD8Async(void* to, unsigned char value, std::size_t bytes) { return std::memset(to, value, bytes), 0; }
int cuMemcpyDtoH_v2(void* to, const void* from, std::size_t bytes) { return copy(to, from, bytes); }

int cuLaunchKernel(const char* kernel, unsigned /*blocks_x*/, unsigned /*blocks_y*/, unsigned /*blocks_z*/,
                   unsigned /*threads_x*/, unsigned /*threads_y*/, unsigned /*threads_z*/, unsigned /*shared_bytes*/,
                   void* /*stream*/, void** parameters) {
  std::ofstream("launches", std::ios::app) << kernel << '\n';
  if (std::string_view(kernel) == "trial") copy(*static_cast<void**>(parameters[0]), parameters[1], 4);
  return result_of("cuLaunchKernel");
}

int cuCtxSetCurrent() { return 0; }
int cuDevicePrimaryCtxRelease_v2() { return 0; }
int cuEventRecord() { return 0; }
int cuEventSynchronize() { return 0; }
int cuMemHostRegister_v2() { return 0; }
int cuMemHostUnregister() { return 0; }
int cuMemMap() { return 0; }
int cuMemRelease() { return 0; }
int cuMemSetAccess() { return 0; }
int cuMemUnmap() { return 0; }
int cuModuleUnload() { return 0; }
int cuStreamSynchronize() { return 0; }
}
#pragma GCC visibility pop
