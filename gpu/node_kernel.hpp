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
    std::atomic<void*>& variant = variants_[(proofs.provable_checks ? 1 : 0) + (proofs.references ? 2 : 0)];
    if (variant != nullptr) return variant;
    const Stopwatch watch;
    thread.blocked([&] {
      const std::lock_guard lock(mutex_);
      if (variant == nullptr) variant = compile();
    });
    measured.compile_ns += watch.elapsed();
    return variant;
  }

 private:
  std::mutex mutex_;
  std::array<std::atomic<void*>, 4> variants_{};
};

/// A kernel as a node that runs it keeps it.
struct NodeKernel {
  explicit NodeKernel(KernelCode kernel_code) : code(std::move(kernel_code)) {}

  const KernelCode code;
  CompiledVariants for_cores;
  CompiledVariants for_device;
  std::atomic<unsigned> device_errors{0};  ///< In a row.
};

}  // namespace cojvm::gpu
