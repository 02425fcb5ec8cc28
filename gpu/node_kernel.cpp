#include "gpu/node_kernel.hpp"

#include <map>

#include "base/counters.hpp"
#include "vm/runtime/classes/unloading.hpp"

namespace cojvm::gpu {
namespace {

base::Counter kernels_freed("kernels_freed");

class KernelTable final : vm::WeakTable {
 public:
  using Kernels = std::map<KernelId, NodeKernel>;

  NodeKernel* find_or_decode(KernelId id, base::ByteView code) {
    const std::lock_guard lock(mutex_);
    if (const auto found = live_.find(id); found != live_.end()) return &found->second;
    return code.empty() ? nullptr : &live_.try_emplace(id, KernelCode::decode(code)).first->second;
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

NodeKernel* node_kernel(vm::JavaThread& thread, KernelId id, base::ByteView code) {
  if (KernelTable::Kernels dead = table.take_dead(); !dead.empty()) {
    kernels_freed.add(dead.size());
    thread.blocked([&] { dead.clear(); });
  }
  return table.find_or_decode(id, code);
}

}  // namespace cojvm::gpu
