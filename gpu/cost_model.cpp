#include "gpu/cost_model.hpp"

namespace cojvm::gpu {
namespace {

constexpr double kCoreTimePerOperation = 0.3;
constexpr double kDeviceTimePerOperation = 0.001;
constexpr double kTimePerByte = 0.08;
constexpr double kTimeToWakeThreads = 40e3;
constexpr double kTimeToLaunch = 60e3;
constexpr double kTimeToReachNodes = 2e6;
constexpr double kTimeToCompile = 10e6;
constexpr double kTimeToStartDevice = 400e6;
/// Arrays become resident during the second run, so only the third shows what the device can do.
constexpr unsigned kDeviceRunsToJudge = 3;
constexpr unsigned kRunsOfRepeatedRegion = 20;
constexpr double kPlanningMemory = 0.99;

}  // namespace

bool CostModel::is_worth_a_kernel(double operations) {
  const double time = operations * kCoreTimePerOperation;
  if (time < kTimeToWakeThreads) return false;
  time_in_order_ += time;
  return time_in_order_ >= kTimeToCompile;
}

bool CostModel::is_worth_all_nodes(double operations) {
  return operations * kCoreTimePerOperation >= kTimeToReachNodes;
}

double CostModel::gain_of_device(double operations, unsigned cores, std::optional<std::size_t> bytes) const {
  const double on_host = operations * host_time_per_operation_.value_or(kCoreTimePerOperation / cores);
  const double at_most = on_host - planning_time_;
  if (device_runs_ >= kDeviceRunsToJudge) return at_most - operations * *device_time_per_operation_;
  return at_most - kTimeToLaunch - operations * kDeviceTimePerOperation -
         static_cast<double>(bytes.value_or(0)) * kTimePerByte;
}

bool CostModel::is_worth_starting_device(double gain) {
  forgone_gain_ += gain;
  return forgone_gain_ >= kTimeToStartDevice;
}

bool CostModel::is_repeated() const { return host_runs_ >= kRunsOfRepeatedRegion; }

void CostModel::record(Backend backend, double operations, double time) {
  const bool is_host = backend == Backend::host;
  std::optional<double>& average = is_host ? host_time_per_operation_ : device_time_per_operation_;
  const bool starts_over = !average || (!is_host && device_runs_ < kDeviceRunsToJudge);
  average = starts_over ? time / operations : (*average * 3 + time / operations) / 4;
  ++(is_host ? host_runs_ : device_runs_);
  // One slow plan must not rule the device out for good.
  planning_time_ *= kPlanningMemory;
}

}  // namespace cojvm::gpu
