#pragma once

#include <map>
#include <mutex>

#include "gpu/kernel/entry_points.hpp"
#include "hlrc/residency.hpp"
#include "vm/runtime/java_thread.hpp"

namespace cojvm::gpu {

/// Machine code for one back end, in each flavour that it needs.
class CompiledVariants {
 public:
  /// Code with other tiles will do until the launches that had to use it have added up to the price of compiling.
  template <typename Compile>
  const CompiledKernel& get(vm::JavaThread& thread, const Flavour& flavour, double operations, Measurements& measured,
                            Compile compile) {
    if (const CompiledKernel* known = find(flavour, operations)) return *known;
    const Stopwatch watch;
    const CompiledKernel& made = *thread.blocked([&] { return &add(flavour, compile); });
    measured.compile_ns += watch.elapsed();
    return made;
  }

 private:
  const CompiledKernel* find(const Flavour& flavour, double operations);
  const CompiledKernel& add(const Flavour& flavour, const std::function<CompiledKernel()>& compile);

  std::mutex compiling_;
  std::mutex mutex_;
  std::map<Flavour, CompiledKernel> variants_;
  double operations_with_other_tiles_ = 0;
};

/// A kernel as a node that runs it keeps it.
struct NodeKernel {
  struct OnDevice {
    CompiledVariants variants;
    std::atomic<std::uint64_t> launches{0}, split_launches{0};
    std::atomic<unsigned> errors{0};  ///< In a row.
    /// To reals without bins, in the last launch. Zero before that.
    std::atomic<double> additions_per_iteration{0};
  };

  explicit NodeKernel(KernelCode kernel_code) : code(std::move(kernel_code)) {}

  const KernelCode code;
  CompiledVariants for_cores;
  /// On one core, in nanoseconds, as last measured. Zero before that.
  std::atomic<double> time_per_operation{0};
  /// For a kernel that adds to reals in place, likewise: on one core that adds at once, and on all that take notes.
  std::atomic<double> time_adding_alone{0}, time_adding_together{0};
  std::array<OnDevice, hlrc::kMaxDevices> on_devices;
};

/// The node's copy of a kernel, which stays until the loop's class is unloaded. Null if it has none yet.
NodeKernel* find_node_kernel(vm::JavaThread& thread, KernelId id);
NodeKernel& add_node_kernel(KernelId id, KernelCode code);

}  // namespace cojvm::gpu
