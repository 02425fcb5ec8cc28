#pragma once

#include <mutex>

#include "gpu/device/device.hpp"

namespace cojvm::gpu {

/// One launch.
struct KernelCall {
  void* entry;
  Grid grid;
  std::vector<std::uint64_t> parameters;
  /// For a loop's kernel, whose parameters lack only the addresses of its results. Null for a user's CUDA C++.
  const KernelCode* code = nullptr;
  bool may_fail = false;
  std::uint64_t first_strand = 0;

  bool has_results() const {
    return may_fail || (code != nullptr && !(code->reductions.empty() && code->bins.empty()));
  }

  void start(Stream& stream, Timing timing);
  /// Waits for the kernel, and gives its failure and its totals.
  Outcome finish(Stream& stream) const;
};

/// The stream on which a device's short kernels run in order. Nobody waits for one that has no results; whoever uses
/// the device's memory in another way first drains the queue. For any thread, also in the fault handler.
class KernelQueue {
 public:
  explicit KernelQueue(std::unique_ptr<Stream> stream) : stream_(std::move(stream)) {}

  /// `weight` is at most one for a short kernel. Throws DeviceError.
  Outcome run(KernelCall& call, double weight);
  /// The loops that are in the queue count as done, so an error stops the node.
  void drain();

 private:
  void drain_locked();

  std::mutex mutex_;  ///< May be taken under the lock of the pages.
  const std::unique_ptr<Stream> stream_;
  bool is_empty_ = true;
  double weight_ = 0;
};

}  // namespace cojvm::gpu
