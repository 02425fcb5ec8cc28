#pragma once

#include <mutex>

#include "gpu/job.hpp"
#include "vm/runtime/java_thread.hpp"

namespace cojvm::gpu {

/// Machine code for one back end, for each set of proofs, made on first use.
class CompiledVariants {
 public:
  template <typename Compile>
  void* get(vm::JavaThread& thread, Proofs proofs, Measurements& measured, Compile compile) {
    const unsigned index = (proofs.provable_checks ? 1 : 0) + (proofs.references ? 2 : 0);
    std::atomic<void*>& variant = variants_[index];
    if (variant != nullptr) return variant;
    const Stopwatch watch;
    thread.blocked([&] {
      const std::lock_guard lock(mutex_);
      if (variant == nullptr) variant = (entries_[index] = compile()).get();
    });
    measured.compile_ns += watch.elapsed();
    return variant;
  }

 private:
  std::mutex mutex_;
  std::array<std::atomic<void*>, 4> variants_{};
  std::array<KernelEntry, 4> entries_;  ///< The owners of those.
};

/// A kernel as a node that runs it keeps it.
struct NodeKernel {
  explicit NodeKernel(KernelCode kernel_code) : code(std::move(kernel_code)) {}

  const KernelCode code;
  CompiledVariants for_cores;
  CompiledVariants for_device;
  std::atomic<unsigned> device_errors{0};  ///< In a row.
};

/// The node's copy of a kernel, which stays until the loop's class is unloaded. If it has none yet, it is decoded from
/// `code`; null if that is empty.
NodeKernel* node_kernel(vm::JavaThread& thread, KernelId id, base::ByteView code);

}  // namespace cojvm::gpu
