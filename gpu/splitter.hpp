#pragma once

#include "gpu/cost_model.hpp"
#include "gpu/split_trial.hpp"
#include "vm/runtime/java_thread.hpp"

namespace cojvm::gpu {

/// An estimate, which knows nothing of the objects' sizes. The job's memory has been described.
std::size_t bytes_to_move(const Job& job);

/// One region's part in the node's two SplitTrials, for the cores and for the devices. For any thread.
class Splitter {
 public:
  /// The job's memory has been described. A safepoint.
  bool should_split(vm::JavaThread& thread, const Job& job);
  /// Gives the time without what a split added to it, which speaks only against the split.
  double record(const Job& job, double time);

 private:
  struct Way {
    Pace whole;
    SplitTrial::Candidate candidate;
  };

  Way& way_of(const Job& job) { return job.wants_device ? on_devices_ : on_cores_; }

  Way on_cores_;
  Way on_devices_;
};

}  // namespace cojvm::gpu
