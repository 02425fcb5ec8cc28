#pragma once

// A @Reduce of reals that has no bins is added to in place, where the order shows. So on the cores only one chunk of
// iterations at a time has the turn to add, and the others note their additions until theirs comes. The sums are then
// those of the loop in order.

#include <condition_variable>
#include <mutex>
#include <vector>

#include "vm/runtime/java_thread.hpp"

namespace cojvm::gpu {

/// For one launch. Its chunks must start in order, and each must take its turn.
class AdditionTurns {
  friend class ChunkAdditions;

  std::mutex mutex_;
  std::condition_variable passed_;
  std::atomic<std::size_t> chunk_{0};
};

/// Takes the additions that the calling thread's kernel makes while it exists.
class ChunkAdditions {
 public:
  ChunkAdditions(vm::JavaThread& thread, AdditionTurns& turns, std::size_t chunk);
  /// Waits for the turn, and passes it on. A safepoint.
  ~ChunkAdditions();
  ChunkAdditions(const ChunkAdditions&) = delete;
  ChunkAdditions& operator=(const ChunkAdditions&) = delete;

  /// What kernels call. A float's amount is widened.
  static void add(void* place, double amount, bool is_float);

 private:
  struct Addition {
    void* place;
    double amount;
    bool is_float;

    void make() const;
  };

  void take_turn();

  vm::JavaThread& thread_;
  AdditionTurns& turns_;
  std::size_t chunk_;
  bool has_turn_;
  std::vector<Addition> noted_;
};

}  // namespace cojvm::gpu
