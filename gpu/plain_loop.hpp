#pragma once

// A loop that no kernel can run is cut into chunks, which the cores of all nodes run as ordinary code.

#include <mutex>

#include "gpu/cost_model.hpp"
#include "gpu/launch.hpp"

namespace cojvm::gpu {

class PlainLoop {
 public:
  explicit PlainLoop(const Nest& nest) : nest_(nest) {}

  /// Whether this thread is running a chunk, and so has no cores to spare.
  static bool is_under_way();

  /// For `auto`: whether waking other threads is known not to pay.
  bool is_too_small(const Launch& survey);

  /// Makes the first `count` iterations, and updates `locals`. Gives the number of nodes that took part. Throws what
  /// the first failing iteration did, as Thrown; or jit::Refusal before any has run. Only a single iteration may be
  /// watched, by the thread's vm::Watcher.
  unsigned run(const Launch& survey, std::uint64_t count, vm::Value* locals, bool is_watched = false);

 private:
  const Nest& nest_;
  std::mutex mutex_;
  Trial all_nodes_;
  unsigned small_entries_ = 0;
};

}  // namespace cojvm::gpu
