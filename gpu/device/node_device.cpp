#include "gpu/device/node_device.hpp"

#include <algorithm>

#include "base/counters.hpp"
#include "gpu/device/inventory.hpp"
#include "gpu/workers.hpp"
#include "vm/runtime/vm.hpp"
#include "vm/runtime/working_arrays.hpp"

namespace cojvm::gpu {
namespace {

using hlrc::PageRun;

base::Counter bytes_fetched_back("gpu_bytes_fetched_back");
base::Counter devices_opened("gpu_devices");

constexpr unsigned kMaxCopyingThreads = 16;

std::atomic<std::uint64_t> time_of_returns{0};

std::uint64_t capacity_of(const Device& device) {
  const std::uint64_t wanted = vm::the_vm.options->gpu_memory_bytes;
  return wanted != 0 ? std::min(wanted, device.capacity()) : device.capacity();
}

/// The rest is for batches and small data. With several nodes, what is written needs twins until its homes have moved.
std::uint64_t room_for_arrays(std::uint64_t capacity) {
  return vm::the_vm.is_distributed ? capacity / 5 * 2 : capacity / 4 * 3;
}

class NodeDevices final : public hlrc::Residency::Devices {
 public:
  explicit NodeDevices(std::unique_ptr<Device> first) {
    std::vector<std::unique_ptr<Device>> opened;
    for (auto next = std::move(first); next != nullptr;) {
      opened.push_back(std::move(next));
      if (opened.size() < hlrc::kMaxDevices) next = opened.back()->open_next();
    }
    for (std::unique_ptr<Device>& device : opened) {
      all.push_back(
          std::make_unique<NodeDevice>(std::move(device), static_cast<hlrc::DeviceId>(all.size()), opened.size()));
    }
    devices_opened.add(all.size());
    vm::the_vm.node->device_pages().attach(*this);
  }

  void download(hlrc::DeviceId id, std::span<const PageRun> runs, const Arrival& arrive) override try {
    NodeDevice& node = *all[raw(id)];
    node.queue.drain();
    const Stopwatch watch;
    const base::ScopedActivity activity(base::Activity::gpu_copy, dsm::range_of(runs.front()).begin);
    Stream& stream = *node.way_back;
    std::vector<std::pair<PageRun, std::byte*>> under_way;
    std::size_t staged_bytes = 0;
    const auto finish = [&] {
      stream.wait();
      bytes_fetched_back.add(std::exchange(staged_bytes, 0));
      for (const auto& [pages, bytes] : std::exchange(under_way, {}))
        arrive(pages, reinterpret_cast<const std::uint8_t*>(bytes));
    };
    for (const PageRun run : runs) {
      for (const Run& piece : pieces_of({dsm::range_of(run).begin, dsm::range_of(run).end}, kMappingGranule)) {
        if (staged_bytes + piece.size() > kStagingBytes) finish();
        under_way.emplace_back(pages_under(piece), stream.staging() + staged_bytes);
        // One by one, they need no kernel, for which the device may have no room just now.
        const HostCopy copy{node.memory.data(piece.begin), under_way.back().second, piece.size()};
        stream.download({&copy, 1});
        staged_bytes += piece.size();
      }
    }
    finish();
    time_of_returns += watch.elapsed();
  } catch (const DeviceError& error) {
    base::fatal("{}, and it has the only copy of some results", error.message);
  }

  std::vector<std::unique_ptr<NodeDevice>> all;
};

std::atomic<NodeDevices*> started{nullptr};

std::string open_devices() {
  try {
    started = new NodeDevices(vm::the_vm.options->stress.simulated_gpu ? open_simulated_device() : open_cuda_device());
    return {};
  } catch (const NoDevice& problem) {
    report_unusable_gpu(problem.reason);
    return problem.reason;
  } catch (const DeviceError& error) {
    report_unusable_gpu(error.message);
    return error.message;
  }
}

}  // namespace

NodeDevice::NodeDevice(std::unique_ptr<Device> opened, hlrc::DeviceId number, unsigned count)
    : id(number),
      device(std::move(opened)),
      pages(vm::the_vm.node->device_pages()),
      copying_threads(std::clamp(node_cores() / count, 2U, kMaxCopyingThreads)),
      memory(*device, vm::the_vm.node->heap_range(), capacity_of(*device),
             [this](dsm::AddressRange chunk) {
               queue.drain();
               pages.with_residency([&](hlrc::Residency& residency) { residency.take_back(dsm::pages_of(chunk)); });
             }),
      streams(*device, copying_threads + 1),
      queue(device->new_stream()),
      way_back(device->new_stream()),
      routes(pages, room_for_arrays(capacity_of(*device))) {
  if (!vm::the_vm.is_distributed && count == 1) pinned_arrays = std::make_unique<PinnedArrays>(*device, pages);
}

void NodeDevice::test_health() {
  try {
    streams.take()->wait();
  } catch (const DeviceError&) {
    is_lost = true;
  }
}

std::string start_devices(vm::JavaThread& thread) {
  if (started != nullptr) return {};
  return thread.blocked([] {
    static const std::string kProblem = open_devices();
    return kProblem;
  });
}

void begin_starting_devices() {
  static std::atomic<bool> has_begun{false};
  if (!vm::may_have_gpu() || has_begun.exchange(true)) return;
  // Without a thread, the first loop that needs them starts them.
  std::ignore = vm::try_start_vm_thread("gpu-start", start_devices);
}

bool has_own_device(vm::JavaThread& thread) { return vm::may_have_gpu() && start_devices(thread).empty(); }

std::span<const std::unique_ptr<NodeDevice>> node_devices() {
  const NodeDevices* devices = started;
  return devices != nullptr ? std::span(devices->all) : std::span<const std::unique_ptr<NodeDevice>>();
}

std::uint64_t take_time_of_returns() { return time_of_returns.exchange(0); }

void forget_dead_arrays(const heap::LivenessTest& is_live) {
  for (const std::unique_ptr<NodeDevice>& node : node_devices()) {
    node->routes.forget_dead(is_live);
    if (node->pinned_arrays != nullptr) node->pinned_arrays->forget_dead(is_live);
  }
}

}  // namespace cojvm::gpu
