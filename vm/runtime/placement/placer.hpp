#pragma once

// The first node's thread that watches all others, and tells them where to run.

#include <string>
#include <vector>

#include "vm/runtime/placement/balancer.hpp"

namespace cojvm::vm {

/// On the first node. Does nothing if threads do not move, or if the placer runs already.
void start_placer();

/// On the first node, for a thread that has just started on another. True if it shall run here after all, near the
/// classes and the files, because the program has left this node idle. Takes up to a millisecond to see that.
bool take_in_lone_thread(JavaThread& thread, Object* thread_object);

struct LoggedMove : Move {
  std::string thread_name;
  /// Since the program started its first thread.
  double seconds;
};

/// On the first node, if statistics are wanted: the first moves that were ordered.
std::vector<LoggedMove> logged_moves();

}  // namespace cojvm::vm
