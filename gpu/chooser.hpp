#pragma once

#include <mutex>

#include "gpu/launch.hpp"
#include "gpu/splitter.hpp"

namespace cojvm::gpu {

struct Choice {
  Job job;
  std::string_view reason;  ///< Why it is not for the devices.
  bool is_in_order = false;
  /// It is for the devices only since its data is there.
  bool follows_data = false;
  /// It would be for a device, had that been started.
  bool awaits_device = false;
};

/// Chooses where each entry into one region runs. Many threads may use it at once.
class Chooser {
 public:
  explicit Chooser(Nest::Kind kind) : kind_(kind) {}

  /// Whether it runs in order, without a look at its data.
  bool is_too_small(const Launch& launch, const KernelCode& code);
  /// For the iterations from `first` on. An estimate can be far too low, so the region's first job on this node's cores
  /// may have only some of them, whose time then decides about the rest. A safepoint.
  Choice choose(vm::JavaThread& thread, const Launch& launch, const KernelCode& code, std::uint64_t first);
  void record(const Choice& choice, const Outcome& outcome, unsigned nodes, double time);

 private:
  /// For `auto`: the reason why it is not for the devices, if any.
  std::string_view plan_for_device(vm::JavaThread& thread, const Launch& launch, const KernelCode& code,
                                   Choice& choice);
  bool should_run_in_order(const Launch& launch, const KernelCode& code, const Job& job);
  bool should_split(vm::JavaThread& thread, const Launch& launch, Choice& choice);

  const Nest::Kind kind_;
  std::atomic<bool> has_probed_{false};
  std::mutex mutex_;  ///< Never held across a safepoint.
  CostModel cost_model_;
  Splitter splitter_;
};

}  // namespace cojvm::gpu
