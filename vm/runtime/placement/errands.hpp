#pragma once

// A queue, a pool or a phaser has several volatile fields and nodes, and each would travel to a thread of another node
// and back. It is far cheaper for the thread to go there: on an *errand*, it runs one call on the node that made the
// receiver, where all that stays local. An errand that runs a *task* of the program, as a pool's worker does, sends
// that call back to the node where the thread belongs. So a task, or a use of a queue, takes one round trip.
//
// Where a call runs changes nothing but its speed, so whatever stands in the way only makes it run where it is.

#include "vm/runtime/java_thread.hpp"

namespace cojvm::vm {

enum class Errand : std::uint8_t {
  brief,
  /// It runs tasks, and so keeps to its receiver's node even if the thread was there already.
  lasting,
};

/// For an instance method with bytecode, of a class that is being laid out.
void make_errand(Method& method, Errand kind);

/// A task that is usually too short for a round trip runs where the errand is.
enum class TaskLength : std::uint8_t { as_usual, unforeseeable };

/// As the method's entry, for a caller that is on an errand.
Value run_task(JavaThread& thread, Method& task, const Value* arguments, TaskLength length) noexcept;

/// Whether the calling carrier runs a task that has not yet taken unusually long. That had better not move: it would
/// leave its objects behind, and the next task starts at the new place anyway.
bool may_task_end_soon();

/// For a thread that has just started, and already belongs on another node. False if it has to stay after all.
bool start_elsewhere(JavaThread& thread, NodeId node, Method& run, const Value* arguments) noexcept;

}  // namespace cojvm::vm
