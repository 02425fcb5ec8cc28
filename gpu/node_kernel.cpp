#include "gpu/node_kernel.hpp"

#include "base/counters.hpp"
#include "gpu/device/node_device.hpp"
#include "vm/runtime/classes/unloading.hpp"

namespace cojvm::gpu {
namespace {

base::Counter kernels_freed("kernels_freed");

/// A GPU does about so many operations in the time that a kernel takes to compile.
constexpr double kOperationsPerCompilation = 1e11;

class KernelTable final : vm::WeakTable {
 public:
  using Kernels = std::map<KernelId, NodeKernel>;

  NodeKernel* find(KernelId id) {
    const std::lock_guard lock(mutex_);
    const auto found = live_.find(id);
    return found != live_.end() ? &found->second : nullptr;
  }

  NodeKernel& add(KernelId id, KernelCode&& code) {
    const std::lock_guard lock(mutex_);
    return live_.try_emplace(id, std::move(code)).first->second;
  }

  Kernels take_dead() {
    const std::lock_guard lock(mutex_);
    return std::exchange(dead_, {});
  }

 private:
  void visit_weak_roots(const heap::ObjectVisitor& visit) override {
    const std::lock_guard lock(mutex_);
    for (const auto& [id, kernel] : live_) visit(kernel.code.owner);
  }

  // Freeing code may wait for a compiler or a device, so it is left to the next thread that runs a kernel.
  void forget(const vm::Deaths& deaths) override {
    const std::lock_guard lock(mutex_);
    for (auto next = live_.begin(); next != live_.end();) {
      if (const auto kernel = next++; deaths.include(kernel->second.code.owner)) dead_.insert(live_.extract(kernel));
    }
  }

  std::mutex mutex_;
  Kernels live_;
  Kernels dead_;
};

/// Never destroyed: at the process's end the driver may be gone.
KernelTable& table = *new KernelTable;

}  // namespace

const CompiledKernel* CompiledVariants::find(const Flavour& flavour, double operations) {
  const std::lock_guard lock(mutex_);
  if (const auto exact = variants_.find(flavour); exact != variants_.end()) return &exact->second;
  const auto similar = std::ranges::find_if(variants_, [&](const auto& variant) {
    Flavour other = variant.first;
    other.tiles = flavour.tiles;
    other.proofs.apart |= flavour.proofs.apart;
    return other == flavour;
  });
  if (similar == variants_.end()) return nullptr;
  operations_with_other_tiles_ += operations;
  if (operations_with_other_tiles_ < kOperationsPerCompilation) return &similar->second;
  operations_with_other_tiles_ = 0;
  return nullptr;
}

const CompiledKernel& CompiledVariants::add(const Flavour& flavour, const std::function<CompiledKernel()>& compile) {
  const std::lock_guard turn(compiling_);  // Only its holder adds variants.
  if (const auto known = variants_.find(flavour); known != variants_.end()) return known->second;
  CompiledKernel compiled = compile();
  const std::lock_guard lock(mutex_);
  return variants_.emplace(flavour, std::move(compiled)).first->second;
}

NodeKernel* find_node_kernel(vm::JavaThread& thread, KernelId id) {
  if (KernelTable::Kernels dead = table.take_dead(); !dead.empty()) {
    kernels_freed.add(dead.size());
    thread.blocked([&] {
      for (const std::unique_ptr<NodeDevice>& device : node_devices()) device->queue.drain();
      dead.clear();
    });
  }
  return table.find(id);
}

NodeKernel& add_node_kernel(KernelId id, KernelCode code) { return table.add(id, std::move(code)); }

}  // namespace cojvm::gpu
