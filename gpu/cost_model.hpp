#pragma once

#include <optional>

#include "gpu/job.hpp"

namespace cojvm::gpu {

/// Where `--parallel=auto` runs one region. It starts from estimates, and goes by what it has measured once it has.
/// Times are in nanoseconds.
class CostModel {
 public:
  /// False while all the region's entries so far would not have paid for compiling a kernel, or this one for waking
  /// the threads.
  bool is_worth_a_kernel(double operations);
  static bool is_worth_all_nodes(double operations);

  /// What the device is expected to gain over `cores` cores; negative for a loss. Without `bytes`, at best.
  double gain_of_device(double operations, unsigned cores, std::optional<std::size_t> bytes) const;
  /// Whether the gains forgone so far, with this one, would have paid for starting the device.
  bool is_worth_starting_device(double gain);

  /// Whether the region comes back often enough for resident arrays to be worth a try.
  bool is_repeated() const;

  void record(Backend backend, double operations, double time);
  /// Finding what must travel is a cost of the device, and a large one for graphs of objects.
  void record_planning(double time) { planning_time_ = time; }

 private:
  double time_in_order_ = 0;
  double forgone_gain_ = 0;
  double planning_time_ = 0;
  std::optional<double> host_time_per_operation_;
  std::optional<double> device_time_per_operation_;
  unsigned host_runs_ = 0;
  unsigned device_runs_ = 0;
};

}  // namespace cojvm::gpu
