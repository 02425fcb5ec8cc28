// The only file that knows CUDA's driver, which is loaded at run time, so one build serves nodes with and without a
// GPU.

#include "gpu/device/device.hpp"
#include "gpu/device/inventory.hpp"

#ifdef COJVM_LIBDEVICE

#include <cuda.h>
#include <sys/mman.h>

#include "gpu/device/copy_kernel.hpp"
#include "gpu/device/driver_version.hpp"
#include "gpu/device/log_passes.hpp"
#include "gpu/device/nvrtc.hpp"
#include "gpu/kernel/entry_points.hpp"
#include "vm/runtime/vm.hpp"

// From CUDA 12.8 on, this name stands for a variant that drivers before 570 lack. See kOldestCuda.
#undef cuEventElapsedTime
extern "C" CUresult cuEventElapsedTime(float* milliseconds, CUevent start, CUevent end);

asm(".pushsection .rodata\n"
    ".balign 16\n"
    "cojvm_libdevice_begin: .incbin \"" COJVM_LIBDEVICE
    "\"\n"
    "cojvm_libdevice_end:\n"
    "cojvm_log_kernels: .incbin \"" COJVM_LOG_KERNELS
    "\"\n"
    ".byte 0\n"
    ".popsection");
extern "C" [[gnu::visibility("hidden")]] const char cojvm_libdevice_begin[], cojvm_libdevice_end[], cojvm_log_kernels[];

namespace cojvm::gpu {
namespace {

class Driver {
  const SharedLibrary library_ = load_driver();

 public:
  COJVM_LIBRARY_FUNCTION(initialize, cuInit);
  COJVM_LIBRARY_FUNCTION(error_text, cuGetErrorString);
  COJVM_LIBRARY_FUNCTION(count_devices, cuDeviceGetCount);
  COJVM_LIBRARY_FUNCTION(get_device, cuDeviceGet);
  COJVM_LIBRARY_FUNCTION(get_attribute, cuDeviceGetAttribute);
  COJVM_LIBRARY_FUNCTION(retain_context, cuDevicePrimaryCtxRetain);
  COJVM_LIBRARY_FUNCTION(set_context, cuCtxSetCurrent);
  COJVM_LIBRARY_FUNCTION(memory_info, cuMemGetInfo);
  COJVM_LIBRARY_FUNCTION(allocate, cuMemAlloc);
  COJVM_LIBRARY_FUNCTION(pin, cuMemHostRegister);
  COJVM_LIBRARY_FUNCTION(find_on_device, cuMemHostGetDevicePointer);
  COJVM_LIBRARY_FUNCTION(unpin, cuMemHostUnregister);
  COJVM_LIBRARY_FUNCTION(reserve_addresses, cuMemAddressReserve);
  COJVM_LIBRARY_FUNCTION(create_memory, cuMemCreate);
  COJVM_LIBRARY_FUNCTION(release_memory, cuMemRelease);
  COJVM_LIBRARY_FUNCTION(map, cuMemMap);
  COJVM_LIBRARY_FUNCTION(unmap, cuMemUnmap);
  COJVM_LIBRARY_FUNCTION(set_access, cuMemSetAccess);
  COJVM_LIBRARY_FUNCTION(create_stream, cuStreamCreate);
  COJVM_LIBRARY_FUNCTION(synchronize, cuStreamSynchronize);
  COJVM_LIBRARY_FUNCTION(copy, cuMemcpyAsync);
  COJVM_LIBRARY_FUNCTION(fill, cuMemsetD8Async);
  COJVM_LIBRARY_FUNCTION(create_event, cuEventCreate);
  COJVM_LIBRARY_FUNCTION(record_event, cuEventRecord);
  COJVM_LIBRARY_FUNCTION(await_event, cuEventSynchronize);
  COJVM_LIBRARY_FUNCTION(elapsed_time, cuEventElapsedTime);
  COJVM_LIBRARY_FUNCTION(load_module, cuModuleLoadDataEx);
  COJVM_LIBRARY_FUNCTION(unload_module, cuModuleUnload);
  COJVM_LIBRARY_FUNCTION(get_function, cuModuleGetFunction);
  COJVM_LIBRARY_FUNCTION(launch, cuLaunchKernel);

  std::string describe(CUresult result) const {
    const char* text = nullptr;
    return error_text(result, &text) == CUDA_SUCCESS ? text : fmt::format("error {}", static_cast<int>(result));
  }
  void check(CUresult result, std::string_view action) const {
    if (result != CUDA_SUCCESS) throw DeviceError{fmt::format("the GPU failed to {}: {}", action, describe(result))};
  }
};

/// The driver's objects live as long as the node. Nodes that see the same GPUs deal them out, or else share them.
class CudaDevice final : public Device {
 public:
  explicit CudaDevice(unsigned ordinal = vm::the_vm.node->rank_on_gpus()) {
    const dsm::Node& node = *vm::the_vm.node;
    int count = 0;
    require(driver_.initialize(0));
    require(driver_.count_devices(&count));
    if (count == 0) throw NoDevice{"there is no GPU"};
    require(driver_.get_device(&device_, static_cast<int>(ordinal) % count));
    if (std::cmp_less(ordinal + node.nodes_on_gpus(), count)) next_ordinal_ = ordinal + node.nodes_on_gpus();
    if (attribute(CU_DEVICE_ATTRIBUTE_VIRTUAL_MEMORY_MANAGEMENT_SUPPORTED) == 0) {
      throw NoDevice{"the GPU lacks virtual memory management"};
    }
    require(driver_.retain_context(&context_, device_));
    std::size_t free = 0;
    std::size_t total = 0;
    require(bound().memory_info(&free, &total));
    sharers_ = divide_up(node.nodes_on_gpus(), count);
    capacity_ = free / 10 * 9 / sharers_;
    capability_ = attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR) * 10 +
                  attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR);
    copy_kernel_ = load(kCopyKernel, kCopyKernelName);
  }

  CUfunction copy_kernel() const { return copy_kernel_; }
  /// One of log_kernels.cu, which few programs need.
  CUfunction log_kernel(const char* name) const {
    std::call_once(log_kernels_loaded_, [&] { log_kernels_ = load_module(cojvm_log_kernels); });
    return function_in(log_kernels_, name);
  }

  /// The driver, with this device's context current on the calling thread.
  const Driver& bound() const {
    thread_local CUcontext current = nullptr;
    if (current != context_) driver_.check(driver_.set_context(context_), "accept a thread");
    current = context_;
    return driver_;
  }

  Backend backend() const override { return Backend::cuda; }
  std::uint64_t capacity() const override { return capacity_; }
  unsigned sharers() const override { return sharers_; }
  std::unique_ptr<Device> open_next() const override {
    return next_ordinal_ ? std::make_unique<CudaDevice>(*next_ordinal_) : nullptr;
  }

  DevicePtr reserve(std::uint64_t bytes) override {
    CUdeviceptr address = 0;
    require(bound().reserve_addresses(&address, bytes, 0, 0, 0));
    return DevicePtr{address};
  }

  bool map(DevicePtr address, std::size_t bytes) override {
    const CUmemLocation location{.type = CU_MEM_LOCATION_TYPE_DEVICE, .id = device_};
    const CUmemAllocationProp properties{.type = CU_MEM_ALLOCATION_TYPE_PINNED, .location = location};
    CUmemGenericAllocationHandle memory = 0;
    const CUresult created = bound().create_memory(&memory, bytes, &properties, 0);
    if (created == CUDA_ERROR_OUT_OF_MEMORY) return false;
    driver_.check(created, "allocate memory");
    const CUresult mapped = driver_.map(raw(address), bytes, 0, memory, 0);
    driver_.release_memory(memory);  // The mapping keeps it.
    driver_.check(mapped, "map memory");
    const CUmemAccessDesc access{.location = location, .flags = CU_MEM_ACCESS_FLAGS_PROT_READWRITE};
    driver_.check(driver_.set_access(raw(address), bytes, &access, 1), "map memory");
    return true;
  }

  void unmap(DevicePtr address, std::size_t bytes) override {
    driver_.check(bound().unmap(raw(address), bytes), "unmap memory");
  }

  std::unique_ptr<Stream> new_stream() override;

  CompiledKernel compile(const KernelCode& code, const Flavour& flavour) override {
    const Ptx ptx = compile_for_gpu(code, flavour, capability_, libdevice());
    CUmodule module = load_module(ptx.text);
    const auto unload = [this, module](void* /*function*/) {
      try {
        bound().unload_module(module);
      } catch (const DeviceError&) {  // NOLINT(bugprone-empty-catch): the device is lost, and its modules with it.
      }
    };
    return {{function_in(module, kEntryName), unload}, ptx.tile};
  }

  SourceKernel compile_source(const std::string& source, const std::string& name) override {
    CompiledSource compiled = compile_with_nvrtc(source, name, capability_);
    print_kernel(name, compiled.ptx);
    return {load(compiled.image, compiled.symbol.c_str()), std::move(compiled.parameter_bytes)};
  }

  bool pin(dsm::AddressRange pages) override {
    return bound().pin(reinterpret_cast<void*>(pages.begin), pages.size(), 0) == CUDA_SUCCESS;
  }

  /// This fails only once the device is lost, and then nothing copies any more.
  void unpin(dsm::AddressRange pages) override { bound().unpin(reinterpret_cast<void*>(pages.begin)); }

 private:
  CUfunction load(const std::string& image, const char* symbol) const {
    return function_in(load_module(image), symbol);
  }

  CUmodule load_module(const std::string& image) const {
    std::array<char, 4096> log{};
    std::array options{CU_JIT_ERROR_LOG_BUFFER, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES};
    std::array<void*, 2> values{log.data(), reinterpret_cast<void*>(log.size() - 1)};
    CUmodule module = nullptr;
    const CUresult loaded = bound().load_module(&module, image.c_str(), options.size(), options.data(), values.data());
    driver_.check(loaded, log[0] != 0 ? fmt::format("load a kernel ({})", log.data()) : "load a kernel");
    return module;
  }

  CUfunction function_in(CUmodule module, const char* symbol) const {
    CUfunction function = nullptr;
    driver_.check(driver_.get_function(&function, module, symbol), "find a kernel");
    return function;
  }

  void require(CUresult result) const {
    if (result != CUDA_SUCCESS) throw NoDevice{"CUDA cannot start: " + driver_.describe(result)};
  }
  unsigned attribute(CUdevice_attribute which) const {
    int value = 0;
    require(driver_.get_attribute(&value, which, device_));
    return value;
  }

  const Driver driver_;
  CUdevice device_ = 0;
  CUcontext context_ = nullptr;
  std::uint64_t capacity_ = 0;
  unsigned capability_ = 0;
  std::optional<unsigned> next_ordinal_;
  unsigned sharers_ = 1;
  CUfunction copy_kernel_ = nullptr;
  mutable std::once_flag log_kernels_loaded_;
  mutable CUmodule log_kernels_ = nullptr;
};

/// The driver's own pinned memory has small pages, which take several times as long to make and to give back.
std::span<std::byte> map_huge_pages(std::size_t least_bytes) {
  constexpr std::size_t kHugePageBytes = std::size_t{2} << 20;
  const std::size_t bytes = divide_up(least_bytes, kHugePageBytes) * kHugePageBytes;
  void* memory = std::aligned_alloc(kHugePageBytes, bytes);
  if (memory == nullptr) throw DeviceError{"the host has no memory for a staging buffer"};
  madvise(memory, bytes, MADV_HUGEPAGE);
  return {static_cast<std::byte*>(memory), bytes};
}

class CudaStream final : public Stream {
 public:
  explicit CudaStream(const CudaDevice& device) : device_(device) {
    const Driver& driver = device.bound();
    driver.check(driver.create_stream(&stream_, CU_STREAM_NON_BLOCKING), "create a stream");
    const std::span<std::byte> memory =
        map_huge_pages(kStagingBytes + kResultBytes + kMaxListedCopies * sizeof(DeviceCopy));
    staging_ = memory.data();
    driver.check(driver.pin(staging_, memory.size(), CU_MEMHOSTREGISTER_DEVICEMAP), "pin staging memory");
    driver.check(driver.find_on_device(&staging_on_device_, staging_, 0), "pin staging memory");
    driver.check(driver.allocate(&scratch_, sizeof(Failures)), "allocate memory");
    for (CUevent* event : {&started_, &ended_})
      driver.check(driver.create_event(event, CU_EVENT_DEFAULT), "create an event");
  }

  std::byte* staging() override { return staging_; }
  DevicePtr results_on_device() override { return unified(results()); }
  DevicePtr scratch() override { return DevicePtr{scratch_}; }

  DevicePtr blank_bins(std::size_t bytes) override {
    if (bins_ == 0) check(device_.bound().allocate(&bins_, kMaxBinBytes), "allocate memory");
    check(device_.bound().fill(bins_, 0, bytes, stream_), "clear memory");
    return DevicePtr{bins_};
  }

  void upload(std::span<const HostCopy> copies) override {
    for (const auto& [device, host, bytes] : copies) add({device, unified(host), bytes}, is_staged(host));
    start_listed();
  }
  void download(std::span<const HostCopy> copies) override {
    for (const auto& [device, host, bytes] : copies) add({unified(host), device, bytes}, is_staged(host));
    start_listed();
  }
  void copy(std::span<const DeviceCopy> copies) override {
    for (const DeviceCopy& copy : copies) add(copy, true);
    start_listed();
  }

  void launch(void* kernel, const Grid& grid, std::span<std::uint64_t> parameters, Timing timing) override {
    places_.clear();
    for (std::uint64_t& parameter : parameters) places_.push_back(&parameter);
    const Driver& driver = device_.bound();
    const auto& [blocks, threads] = grid;
    if (timing == Timing::events) check(driver.record_event(started_, stream_), "time a kernel");
    check(driver.launch(static_cast<CUfunction>(kernel), blocks[0], blocks[1], blocks[2], threads[0], threads[1],
                        threads[2], 0, stream_, places_.data(), nullptr),
          "start a kernel");
    if (timing == Timing::events) check(driver.record_event(ended_, stream_), "time a kernel");
  }

  void add_up(const WrittenLog& log) override {
    for (auto& [kernel, grid, parameters] : launches_for(log))
      launch(device_.log_kernel(kernel.c_str()), grid, parameters, Timing::none);
  }

  void wait_for_start() override { check(device_.bound().await_event(started_), "receive data"); }
  void wait() override {
    listed_ = started_copies_ = 0;
    check(device_.bound().synchronize(stream_), "finish its work");
  }

  std::uint64_t kernel_ns() override {
    float milliseconds = 0;
    check(device_.bound().elapsed_time(&milliseconds, started_, ended_), "time a kernel");
    return static_cast<std::uint64_t>(milliseconds * 1e6);
  }

 private:
  void check(CUresult result, std::string_view action) const { device_.bound().check(result, action); }

  /// The host's addresses and the device's form one space, but kernels may see this stream's memory elsewhere in it.
  DevicePtr unified(const std::byte* host) {
    const bool is_own = host >= staging_ && host <= reinterpret_cast<std::byte*>(list() + kMaxListedCopies);
    return DevicePtr{is_own ? staging_on_device_ + (host - staging_) : reinterpret_cast<std::uint64_t>(host)};
  }
  bool is_staged(const std::byte* host) { return host >= staging() && host < staging() + kStagingBytes; }
  DeviceCopy* list() { return reinterpret_cast<DeviceCopy*>(results() + kResultBytes); }

  void start(const DeviceCopy& copy) {
    check(device_.bound().copy(raw(copy.to), raw(copy.from), copy.bytes, stream_), "copy data");
  }

  void add(const DeviceCopy& copy, bool kernels_can_reach_it) {
    if (!kernels_can_reach_it || copy.bytes > kLargestListedCopy) return start(copy);
    if (listed_ == kMaxListedCopies) {
      start_listed();
      wait();
    }
    list()[listed_++] = copy;
  }

  void start_listed() {
    const std::span copies(list() + std::exchange(started_copies_, listed_), list() + listed_);
    if (copies.size() < kLeastCopiesForKernel) {
      for (const DeviceCopy& copy : copies) start(copy);
      return;
    }
    DevicePtr first = unified(reinterpret_cast<std::byte*>(copies.data()));
    void* parameter = &first;
    check(device_.bound().launch(device_.copy_kernel(), copies.size(), 1, 1, kThreadsPerBlock, 1, 1, 0, stream_,
                                 &parameter, nullptr),
          "copy data");
  }

  static constexpr std::size_t kLargestListedCopy = std::size_t{64} << 10;
  static constexpr std::size_t kLeastCopiesForKernel = 8;
  static constexpr std::size_t kMaxListedCopies = 4096;

  const CudaDevice& device_;
  /// The list lies behind the staging buffer. The kernel reads it there, so it starts over only after a wait.
  std::size_t listed_ = 0;
  std::size_t started_copies_ = 0;
  std::vector<void*> places_;
  CUstream stream_ = nullptr;
  std::byte* staging_ = nullptr;
  CUdeviceptr staging_on_device_ = 0;
  CUdeviceptr scratch_ = 0;
  CUdeviceptr bins_ = 0;
  CUevent started_ = nullptr;
  CUevent ended_ = nullptr;
};

std::unique_ptr<Stream> CudaDevice::new_stream() { return std::make_unique<CudaStream>(*this); }

}  // namespace

std::string_view libdevice() { return {cojvm_libdevice_begin, cojvm_libdevice_end}; }

void require_cuda_back_end() { const Driver driver; }

std::unique_ptr<Device> open_cuda_device() { return std::make_unique<CudaDevice>(); }

}  // namespace cojvm::gpu

#else

std::string_view cojvm::gpu::libdevice() { return {}; }

void cojvm::gpu::require_cuda_back_end() { open_cuda_device(); }

std::unique_ptr<cojvm::gpu::Device> cojvm::gpu::open_cuda_device() {
  throw NoDevice{"this CoJVM was built without the CUDA Toolkit"};
}

#endif
