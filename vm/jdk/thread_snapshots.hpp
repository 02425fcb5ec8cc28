#pragma once

// The state, stack and locks of threads on any nodes. Those of one node are from one instant.

#include "vm/runtime/stack_walk.hpp"
#include "vm/runtime/thread_status.hpp"

namespace cojvm::vm::jdk {

struct SnapshotDetail {
  enum class Monitors : std::uint32_t { left_out, listed };
  std::uint32_t max_depth;
  Monitors monitors;
};

struct ThreadSnapshot {
  Sighting sighting;
  Object* awaited;  ///< A monitor, a blocker, a barrier or a class; or null.
  std::vector<PackedLocation> stack;
  Object* monitors;  ///< An Object[] of those that the thread holds.
  /// For each of them, the place in `stack` of the activation that entered it; -1 if that is not known.
  std::vector<std::int32_t> monitor_depths;
};

/// Returns an Object[] with an element for each thread: null if it is not alive, and else for `unpack_snapshot`. The
/// caller must hold a ClassPin for all classes.
Object* take_snapshots(JavaThread& thread, std::span<const ThreadId> ids, SnapshotDetail detail);
/// The references in the result live as long as `packed`.
ThreadSnapshot unpack_snapshot(Object* packed);

/// An Object[] of the locks of java.util.concurrent, in a node's part of the heap, that some thread has to itself.
Object* owned_synchronizers(JavaThread& thread, NodeId node);

}  // namespace cojvm::vm::jdk
