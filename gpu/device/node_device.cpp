#include "gpu/device/node_device.hpp"

#include <algorithm>

#include "gpu/device/inventory.hpp"
#include "gpu/workers.hpp"
#include "vm/runtime/vm.hpp"

namespace cojvm::gpu {
namespace {

constexpr unsigned kMaxCopyingThreads = 16;
constexpr std::size_t kLeastChunksForResidency = 64;

std::atomic<NodeDevice*> started{nullptr};

std::uint64_t capacity_of(const Device& device) {
  const std::uint64_t wanted = vm::the_vm.options->gpu_memory_bytes;
  return wanted != 0 ? std::min(wanted, device.capacity()) : device.capacity();
}

std::string open_device() {
  try {
    started = new NodeDevice(vm::the_vm.options->stress.simulated_gpu ? open_simulated_device() : open_cuda_device());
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

NodeDevice::NodeDevice(std::unique_ptr<Device> opened)
    : device(std::move(opened)),
      copying_threads(std::clamp(node_cores(), 2U, kMaxCopyingThreads)),
      memory(*device, *vm::the_vm.node, capacity_of(*device)),
      streams(*device, copying_threads + 1) {
  if (vm::the_vm.is_distributed) return;
  pinned_arrays = std::make_unique<PinnedArrays>(*device);
  if (memory.chunk_limit() >= kLeastChunksForResidency) residency = Residency::create(memory, streams);
}

void NodeDevice::test_health() {
  try {
    streams.take()->wait();
  } catch (const DeviceError&) {
    is_lost = true;
  }
}

std::string start_device(vm::JavaThread& thread) {
  if (started != nullptr) return {};
  return thread.blocked([] {
    static const std::string kProblem = open_device();
    return kProblem;
  });
}

NodeDevice* node_device() { return started; }

void forget_dead_arrays(const heap::LivenessTest& is_live) {
  const NodeDevice* node = started;
  if (node != nullptr && node->residency != nullptr) node->residency->forget_dead(is_live);
  if (node != nullptr && node->pinned_arrays != nullptr) node->pinned_arrays->forget_dead(is_live);
}

}  // namespace cojvm::gpu
