#pragma once

#include "gpu/device/node_device.hpp"

namespace cojvm::gpu {

/// The memory that a job may use on one device.
struct Footprint {
  /// Follows the job's references, so it touches the heap and is a safepoint. `code` is null for a user's CUDA C++.
  Footprint(vm::JavaThread& thread, NodeDevice& node, const Job& job, const KernelCode* code);

  /// What stays on the device. Both are sorted and apart, and the first includes the second.
  std::vector<hlrc::PageRun> used;
  std::vector<Run> written;
  /// What goes there and back with this job. It shares no page with those.
  std::vector<Window> streamed;
  /// The job's, with those that a look at the objects has added or withdrawn.
  Proofs proofs;
};

/// Whether a few samples of the job's data suggest that running it on the cores would take it off this node's devices.
bool has_data_on_devices(vm::JavaThread& thread, const KernelCode& code, const Job& job);

}  // namespace cojvm::gpu
