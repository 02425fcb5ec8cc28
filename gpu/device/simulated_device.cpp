#include <sys/mman.h>

#include <functional>
#include <map>
#include <mutex>
#include <utility>

#include "gpu/device/simulated_blocks.hpp"
#include "gpu/test_settings.hpp"

namespace cojvm::gpu {
namespace {

constexpr int kPoison = 0xA5;

std::byte* on_host(DevicePtr address) { return reinterpret_cast<std::byte*>(raw(address)); }

/// Tests make the device fail by setting a limit. Unset, it is never reached.
std::int64_t limit_named(std::string_view name) {
  return test_setting(name).value_or(std::numeric_limits<std::int64_t>::max());
}

void sort_by_digit(std::span<LogEntry> entries, unsigned shift) {
  std::array<std::vector<LogEntry>, kDigitValues> by_digit;
  for (const LogEntry& entry : entries) by_digit[entry.key >> shift & (kDigitValues - 1)].push_back(entry);
  auto next = entries.begin();
  for (const std::vector<LogEntry>& some : by_digit) next = std::ranges::copy(some, next).out;
}

/// What a device shares with its streams.
struct Simulation {
  void check_health() const {
    if (kernels_left < 0) throw DeviceError{"the simulated GPU has broken down"};
  }
  bool is_pinned(const HostCopy& copy) {
    const auto first = reinterpret_cast<std::uintptr_t>(copy.host);
    const std::lock_guard lock(mutex);
    const auto after = pinned.upper_bound(first);
    return after != pinned.begin() && first + copy.bytes <= std::prev(after)->second;
  }

  std::atomic<std::int64_t> kernels_left = limit_named("simulated.kernels");
  std::atomic<std::int64_t> bytes_left = limit_named("simulated.bytes");
  std::mutex mutex;
  std::map<std::uintptr_t, std::uintptr_t> pinned;  ///< From begin to end.
};

/// Does nothing until it is waited for, so that a missing wait shows.
class SimulatedStream final : public Stream {
 public:
  explicit SimulatedStream(Simulation& simulation) : simulation_(simulation) {}

  std::byte* staging() override { return staging_.get(); }
  DevicePtr results_on_device() override { return DevicePtr{reinterpret_cast<std::uint64_t>(results())}; }
  DevicePtr scratch() override { return DevicePtr{reinterpret_cast<std::uint64_t>(scratch_.data())}; }

  DevicePtr blank_bins(std::size_t bytes) override {
    if (bins_ == nullptr) bins_ = std::make_unique_for_overwrite<std::byte[]>(kMaxBinBytes);
    queue_.emplace_back([this, bytes] { std::memset(bins_.get(), 0, bytes); });
    return DevicePtr{reinterpret_cast<std::uint64_t>(bins_.get())};
  }

  void upload(std::span<const HostCopy> copies) override {
    for (const HostCopy& copy : copies) move(on_host(copy.device), checked_host(copy), copy.bytes);
  }
  void download(std::span<const HostCopy> copies) override {
    for (const HostCopy& copy : copies) move(checked_host(copy), on_host(copy.device), copy.bytes);
  }
  void copy(std::span<const DeviceCopy> copies) override {
    for (const auto& [to, from, bytes] : copies) move(on_host(to), on_host(from), bytes);
  }

  void launch(void* kernel, const Grid& grid, std::span<std::uint64_t> parameters, Timing /*timing*/) override {
    queue_.emplace_back([this, kernel, grid, kept = std::vector(parameters.begin(), parameters.end())] {
      if (--simulation_.kernels_left < 0) simulation_.check_health();
      const Stopwatch watch;
      blocks_.run(reinterpret_cast<SimulatedEntry>(kernel), grid, 0, grid.block_count(), kept.data());
      kernel_ns_ = watch.elapsed();
    });
  }
  void add_up(const WrittenLog& log) override {
    queue_.emplace_back([log] {
      const std::span entries(reinterpret_cast<LogEntry*>(on_host(log.entries)), log.count);
      for (unsigned shift = 0; shift < log.key_bits; shift += kDigitBits) sort_by_digit(entries, shift);
      for (const auto& [key, amount] : entries) {
        const LogWord place = key >> log.iteration_bits;
        std::byte* sum = on_host(DevicePtr{log.lowest_place + (place & ~kFloatKey) * 2});
        if ((place & kFloatKey) != 0) *reinterpret_cast<float*>(sum) += static_cast<float>(amount);
        if ((place & kFloatKey) == 0) *reinterpret_cast<double*>(sum) += amount;
      }
    });
  }
  void wait_for_start() override {
    std::function<void()> kernel = std::move(queue_.back());
    queue_.pop_back();
    wait();
    queue_.push_back(std::move(kernel));
  }
  void wait() override {
    const auto operations = std::exchange(queue_, {});
    simulation_.check_health();
    for (const auto& operation : operations) operation();
  }
  std::uint64_t kernel_ns() override { return kernel_ns_; }

 private:
  std::byte* checked_host(const HostCopy& copy) {
    const bool is_staged = copy.host >= staging() && copy.host + copy.bytes <= staging() + kStagingBytes + kResultBytes;
    COJVM_CHECK(is_staged || simulation_.is_pinned(copy), "a copy uses memory that is not pinned");
    return copy.host;
  }
  void move(std::byte* to, const std::byte* from, std::size_t bytes) {
    queue_.emplace_back([=] { std::memcpy(to, from, bytes); });
  }

  Simulation& simulation_;
  std::unique_ptr<std::byte[]> staging_ = std::make_unique_for_overwrite<std::byte[]>(kStagingBytes + kResultBytes);
  Failures scratch_{};
  std::unique_ptr<std::byte[]> bins_;
  SimulatedBlocks blocks_;
  std::vector<std::function<void()>> queue_;
  std::uint64_t kernel_ns_ = 0;
};

class SimulatedDevice final : public Device {
 public:
  explicit SimulatedDevice(std::int64_t others) : others_(others) {}

  Backend backend() const override { return Backend::simulated; }
  std::uint64_t capacity() const override { return std::uint64_t{1} << 30; }
  unsigned sharers() const override { return 1; }
  std::unique_ptr<Device> open_next() const override {
    return others_ > 0 ? std::make_unique<SimulatedDevice>(others_ - 1) : nullptr;
  }

  DevicePtr reserve(std::uint64_t bytes) override {
    void* range = mmap(nullptr, bytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (range == MAP_FAILED) throw NoDevice{"there is no address space for a simulated GPU"};
    return DevicePtr{reinterpret_cast<std::uint64_t>(range)};
  }
  bool map(DevicePtr address, std::size_t bytes) override {
    if (std::cmp_less(simulation_.bytes_left.load(), bytes)) return false;
    if (mprotect(on_host(address), bytes, PROT_READ | PROT_WRITE) != 0) return false;
    simulation_.bytes_left -= static_cast<std::int64_t>(bytes);
    std::memset(on_host(address), kPoison, bytes);
    return true;
  }
  void unmap(DevicePtr address, std::size_t bytes) override {
    simulation_.bytes_left += static_cast<std::int64_t>(bytes);
    mprotect(on_host(address), bytes, PROT_NONE);
    madvise(on_host(address), bytes, MADV_DONTNEED);
  }

  std::unique_ptr<Stream> new_stream() override { return std::make_unique<SimulatedStream>(simulation_); }
  CompiledKernel compile(const KernelCode& code, const Flavour& flavour) override {
    // Not run, but this way LLVM's PTX back end sees every kernel of the tests.
    constexpr unsigned kCapability = 90;
    compile_for_gpu(code, flavour, kCapability, libdevice());
    return compile_for_simulator(code, flavour);
  }
  SourceKernel compile_source(const std::string& /*source*/, const std::string& /*name*/) override {
    throw NoDevice{"the simulated GPU cannot run CUDA C++"};
  }

  bool pin(dsm::AddressRange pages) override {
    const std::lock_guard lock(simulation_.mutex);
    const auto after = simulation_.pinned.lower_bound(pages.end);
    COJVM_CHECK(after == simulation_.pinned.begin() || std::prev(after)->second <= pages.begin,
                "pages are pinned twice");
    simulation_.pinned.emplace(pages.begin, pages.end);
    return true;
  }
  void unpin(dsm::AddressRange pages) override {
    const std::lock_guard lock(simulation_.mutex);
    simulation_.pinned.erase(pages.begin);
  }

 private:
  const std::int64_t others_;  ///< That come after it.
  Simulation simulation_;
};

}  // namespace

std::unique_ptr<Device> open_simulated_device() {
  return std::make_unique<SimulatedDevice>(test_setting("simulated.devices").value_or(1) - 1);
}

}  // namespace cojvm::gpu
