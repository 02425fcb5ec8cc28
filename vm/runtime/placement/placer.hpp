#pragma once

// The first node's thread that watches all others, and tells them where to run.

#include <string>
#include <vector>

#include "vm/runtime/placement/balancer.hpp"

namespace cojvm::vm {

/// On the first node. Does nothing if threads do not move, or if the placer runs already.
void start_placer();

struct LoggedMove : Move {
  std::string thread_name;
  /// Since the program started its first thread.
  double seconds;
};

/// On the first node, if statistics are wanted: the first moves that were ordered.
std::vector<LoggedMove> logged_moves();

}  // namespace cojvm::vm
