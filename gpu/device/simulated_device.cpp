#include <sys/mman.h>

#include <functional>
#include <utility>

#include "gpu/device/device.hpp"
#include "gpu/kernel/entry_points.hpp"

namespace cojvm::gpu {
namespace {

constexpr int kPoison = 0xA5;

std::byte* on_host(DevicePtr address) { return reinterpret_cast<std::byte*>(raw(address)); }

/// Does nothing until it is waited for, so that a missing wait shows.
class SimulatedStream final : public Stream {
 public:
  std::byte* staging() override { return staging_.get(); }
  DevicePtr scratch() override { return DevicePtr{reinterpret_cast<std::uint64_t>(scratch_.get())}; }

  void upload(DevicePtr to, const std::byte* from, std::size_t bytes) override {
    check_staged(from, bytes);
    move(on_host(to), from, bytes);
  }
  void download(std::byte* to, DevicePtr from, std::size_t bytes) override {
    check_staged(to, bytes);
    move(to, on_host(from), bytes);
  }
  void copy(DevicePtr to, DevicePtr from, std::size_t bytes) override { move(on_host(to), on_host(from), bytes); }

  void launch(void* kernel, const Grid& /*grid*/, std::span<std::uint64_t> parameters) override {
    queue_.emplace_back([this, kernel, kept = std::vector(parameters.begin(), parameters.end())] {
      const Stopwatch watch;
      reinterpret_cast<CpuEntry>(kernel)(kept.data());
      kernel_ns_ = watch.elapsed();
    });
  }
  void wait() override {
    for (const auto& operation : std::exchange(queue_, {})) operation();
  }
  std::uint64_t kernel_ns() override { return kernel_ns_; }

 private:
  void check_staged(const std::byte* first, std::size_t bytes) {
    COJVM_CHECK(first >= staging() && first + bytes <= staging() + kStagingBytes + kScratchBytes,
                "a copy uses memory that is not pinned");
  }
  void move(std::byte* to, const std::byte* from, std::size_t bytes) {
    queue_.emplace_back([=] { std::memcpy(to, from, bytes); });
  }

  std::unique_ptr<std::byte[]> staging_ = std::make_unique_for_overwrite<std::byte[]>(kStagingBytes + kScratchBytes);
  std::unique_ptr<std::byte[]> scratch_ = std::make_unique_for_overwrite<std::byte[]>(kScratchBytes);
  std::vector<std::function<void()>> queue_;
  std::uint64_t kernel_ns_ = 0;
};

class SimulatedDevice final : public Device {
 public:
  Backend backend() const override { return Backend::simulated; }
  std::uint64_t capacity() const override { return std::uint64_t{1} << 30; }
  unsigned useful_blocks() const override { return 1; }

  DevicePtr reserve(std::uint64_t bytes) override {
    void* range = mmap(nullptr, bytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (range == MAP_FAILED) throw NoDevice{"there is no address space for a simulated GPU"};
    return DevicePtr{reinterpret_cast<std::uint64_t>(range)};
  }
  bool map(DevicePtr address, std::size_t bytes) override {
    if (mprotect(on_host(address), bytes, PROT_READ | PROT_WRITE) != 0) return false;
    std::memset(on_host(address), kPoison, bytes);
    return true;
  }
  void unmap(DevicePtr address, std::size_t bytes) override {
    mprotect(on_host(address), bytes, PROT_NONE);
    madvise(on_host(address), bytes, MADV_DONTNEED);
  }

  std::unique_ptr<Stream> new_stream() override { return std::make_unique<SimulatedStream>(); }
  void* compile(const KernelCode& code, bool is_proven) override {
    // Not run, but this way LLVM's PTX back end sees every kernel of the tests.
    constexpr unsigned kCapability = 90;
    compile_for_gpu(code, is_proven, kCapability, libdevice());
    return reinterpret_cast<void*>(compile_for_cpu(code, is_proven, true));
  }
};

}  // namespace

std::unique_ptr<Device> open_simulated_device() { return std::make_unique<SimulatedDevice>(); }

}  // namespace cojvm::gpu
