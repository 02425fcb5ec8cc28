#pragma once

// Where `--parallel=auto` runs one region. A kernel gives the same bits on the cores and on a GPU, on any number of
// nodes, so measured times may choose among those. Times are in nanoseconds.

#include <optional>

#include "gpu/job.hpp"

namespace cojvm::gpu {

/// The time per operation of a way to run a region, mostly from its latest runs.
class Pace {
 public:
  void record(double operations, double time);
  std::optional<double> per_operation() const;

 private:
  double operations_ = 0;
  double time_ = 0;
};

/// Whether a region should run in a bolder way than its usual one: on the GPU, or on all nodes. That way starts out
/// slow while the data moves, so it may run up a debt. If that grows beyond what the move and the usual way so far
/// have cost, the trial is given up until the debt has become a small part of the whole.
class Trial {
 public:
  /// `estimate` is what the usual way should take for each operation, until that has been measured.
  double usual_time(double operations, double estimate) const {
    return operations * usual_.per_operation().value_or(estimate);
  }
  bool is_open() const { return pause_ <= 0; }
  unsigned usual_runs() const { return usual_runs_; }

  void record_usual(double operations, double time);
  /// The usual way would have taken `usual_time`.
  void record_bold(double time, double usual_time, double time_to_move_data = 0);

 private:
  Pace usual_;
  unsigned usual_runs_ = 0;
  double spent_ = 0;  ///< In the usual way.
  double debt_ = 0;
  double pause_ = 0;
  /// While there is only an estimate to compare with: the time of the runs that did not beat it by far.
  double doubtful_time_ = 0;
};

class CostModel {
 public:
  static constexpr double kCoreTimePerOperation = 0.3;
  /// A loop with fewer never gains from being a kernel by itself.
  static constexpr double kLeastOperations = 4096;
  static constexpr double kTimeToStartDevice = 400e6;

  enum class DeviceStart : std::uint8_t { later, in_background, now };

  /// One entry into the region.
  struct Work {
    double operations;
    double iterations;
    bool is_known;  ///< Else only the time on the cores tells how many operations there are.
  };

  /// False while all the region's entries so far would not have paid for compiling a kernel, or this one for waking
  /// the threads.
  bool is_worth_a_kernel(double operations);

  /// What the devices are expected to gain over the cores if so many bytes must travel; negative for a loss.
  double gain_of_device(const Work& work, std::size_t bytes) const;
  /// Adds to the gains that all regions have forgone for want of a device, and says when to start one.
  static DeviceStart forgo_device(double gain);
  /// Whether it is too early to tell that the region is entered again and again.
  bool is_new() const;
  /// Whether a region that gains nothing by itself should be asked where its data is.
  bool may_follow_data() const;
  /// It is then not asked again until more data may have gone to a device.
  void note_data_on_host();
  /// For one whose data is on a device: whether that has happened often enough to compile a kernel.
  bool is_worth_following_data();

  void record_on_cores(double operations, double time) { device_.record_usual(operations, time); }
  void record_in_order(double operations);
  /// `bytes_kept` is for a region that only followed its data: what the cores would have had to take back.
  void record_on_device(double operations, double time, std::optional<std::size_t> bytes_kept);

 private:
  double time_in_order_ = 0;
  unsigned entries_beside_device_ = 0;
  std::uint64_t leaders_when_on_host_ = 0;
  Trial device_;
};

}  // namespace cojvm::gpu
