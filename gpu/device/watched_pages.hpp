#pragma once

// With several nodes the page protocol owns the heap's protection, so results go back to the heap after each region.
// But the device keeps its copy of what kernels read, and a page goes up again only once the protocol has seen it
// change.
//
// Each watched page takes a fault at its next write. So a run is watched only after a few samples of it have lasted
// from one region to the next.

#include <atomic>

#include "base/sparse_array.hpp"
#include "dsm/node.hpp"
#include "gpu/job.hpp"

namespace cojvm::gpu {

class WatchedPages {
 public:
  explicit WatchedPages(dsm::Node& node);

  static bool is_long_enough(const Run& run);
  /// Whether most of the run's samples are watched, and as they were.
  bool looks_unchanged(const Run& run) const;

  // The next two may fault, and need a Claim on the run whose uploads have not ended.

  void watch_samples(const Run& run);
  /// Gives the parts of the run that the device lacks. The caller must upload them, or else `forget` them.
  std::vector<Run> watch(const Run& run);

  /// For every page that the range touches.
  void forget(dsm::AddressRange range);

 private:
  std::atomic_ref<bool> is_on_device(std::uintptr_t page) const;
  bool is_current(dsm::AddressRange pages) const;

  dsm::Node& node_;
  const std::uintptr_t heap_begin_;
  base::SparseArray<bool> on_device_;  ///< As the page was when last watched.
};

}  // namespace cojvm::gpu
