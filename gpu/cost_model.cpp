#include "gpu/cost_model.hpp"

#include <atomic>

#include "vm/runtime/vm.hpp"

namespace cojvm::gpu {
namespace {

constexpr double kDeviceTimePerOperation = 0.001;
/// Of a single thread there.
constexpr double kDeviceLatencyPerOperation = 2;
constexpr double kTimePerByte = 0.08;
/// An array is streamed once before it stays, and the device has to map memory for it.
constexpr double kTimePerByteToSettle = 0.5;
constexpr double kTimeToTakeBack = 40e3;
constexpr double kTimePerByteTakenBack = 0.3;
constexpr double kTimeToWakeThreads = 40e3;
constexpr double kTimeToLaunch = 20e3;
constexpr double kTimeToCompile = 10e6;
/// What a start in the background costs the program, mostly at its exit.
constexpr double kTimeLostToStart = 20e6;

/// From then on, its data is expected to stay on the device.
constexpr unsigned kRunsOfRepeatedRegion = 8;
constexpr unsigned kEntriesBeforeFollowing = 3;
/// Small regions do not keep each other on the device for longer than this.
constexpr unsigned kMostFollowersInARow = 1024;

constexpr double kMemory = 0.75;
constexpr double kLeastCredit = 20e6;
constexpr double kMostCredit = 2e9;
/// Moving the data may take as long as so many runs.
constexpr double kRunsOfCredit = 3;
constexpr double kPausePerDebt = 8;
/// The estimates may be too high by this factor, since they know nothing of vectors.
constexpr double kDoubt = 10;

std::atomic<unsigned> followers_in_a_row{0};
/// The launches of regions that gain from a device by themselves. Only these take new data there.
std::atomic<std::uint64_t> leaders{0};

double estimate_on(unsigned cores) { return CostModel::kCoreTimePerOperation / cores; }

}  // namespace

void Pace::record(double operations, double time) {
  // The first runs touch memory for the first time, so a faster run is believed at once.
  const double memory = time * operations_ < time_ * operations / 2 ? 0 : kMemory;
  operations_ = operations_ * memory + operations;
  time_ = time_ * memory + time;
}

std::optional<double> Pace::per_operation() const {
  return operations_ > 0 ? std::optional(time_ / operations_) : std::nullopt;
}

void Trial::record_usual(double operations, double time) {
  usual_.record(operations, time);
  ++usual_runs_;
  spent_ += time;
  pause_ -= time;
}

void Trial::record_bold(double time, double usual_time, double time_to_move_data) {
  debt_ = std::max(0.0, debt_ + time - usual_time);
  if (debt_ > kLeastCredit + std::min(spent_, kMostCredit) + kRunsOfCredit * usual_time + time_to_move_data)
    pause_ = kPausePerDebt * std::exchange(debt_, 0);
  if (usual_runs_ != 0) return;
  // Once that is cheap beside what has been spent, one run in the usual way replaces the estimate.
  doubtful_time_ += time * kDoubt > usual_time ? std::min(time, usual_time) : 0;
  if (doubtful_time_ > kLeastCredit + kPausePerDebt * usual_time) pause_ = std::max(pause_, 1.0);
}

bool CostModel::is_worth_a_kernel(double operations) {
  const double time = operations * kCoreTimePerOperation;
  if (time < kTimeToWakeThreads) return false;
  time_in_order_ += time;
  return time_in_order_ >= kTimeToCompile;
}

double CostModel::gain_of_device(const Work& work, std::size_t bytes) const {
  if (!device_.is_open()) return 0;
  const double core_estimate = estimate_on(vm::the_vm.node->cluster_cores());
  const double on_cores = device_.usual_time(work.operations, core_estimate);
  const double operations = work.is_known ? work.operations : on_cores / core_estimate;
  const double computing =
      std::max(operations * kDeviceTimePerOperation, operations / work.iterations * kDeviceLatencyPerOperation);
  const double copying = is_new() ? static_cast<double>(bytes) * kTimePerByte : 0;
  return on_cores - kTimeToLaunch - computing - copying;
}

CostModel::DeviceStart CostModel::forgo_device(double gain) {
  static std::atomic<double> forgone{0};
  const double all = forgone += gain;
  return all >= kTimeToStartDevice ? DeviceStart::now
         : all >= kTimeLostToStart ? DeviceStart::in_background
                                   : DeviceStart::later;
}

bool CostModel::is_new() const { return device_.usual_runs() < kRunsOfRepeatedRegion; }

bool CostModel::may_follow_data() const {
  return device_.is_open() && followers_in_a_row < kMostFollowersInARow && leaders_when_on_host_ != leaders;
}

void CostModel::note_data_on_host() { leaders_when_on_host_ = leaders; }

bool CostModel::is_worth_following_data() {
  if (entries_beside_device_ < kEntriesBeforeFollowing) ++entries_beside_device_;
  return entries_beside_device_ == kEntriesBeforeFollowing;
}

void CostModel::record_in_order(double operations) {
  device_.record_usual(operations, operations * kCoreTimePerOperation);
}

void CostModel::record_on_device(double operations, double time, std::optional<std::size_t> bytes_kept) {
  double usual = device_.usual_time(operations, estimate_on(vm::the_vm.node->cluster_cores()));
  if (bytes_kept) {
    usual += kTimeToTakeBack + static_cast<double>(*bytes_kept) * kTimePerByteTakenBack;
    ++followers_in_a_row;
  } else {
    followers_in_a_row = 0;
    ++leaders;
  }
  // Each entry may bring other data, as for the layers of a network, so only the heap's size bounds that.
  device_.record_bold(time, usual, static_cast<double>(vm::the_vm.heap->own_used_bytes()) * kTimePerByteToSettle);
}

}  // namespace cojvm::gpu
