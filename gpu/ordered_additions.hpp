#pragma once

// Reals without bins are added to in place, where the order shows. So a kernel only notes such additions, and they are
// made afterwards, each place's in the loop's order. This is for the cores; gpu/device/addition_log.hpp is for a GPU.
//
// Places are dealt into groups, and each group passes from one chunk of iterations to the next. So several chunks add
// at once, to different groups. The first chunk has all the turns, and need not note anything.

#include <array>
#include <atomic>

#include "vm/runtime/java_thread.hpp"

namespace cojvm::gpu {

inline constexpr std::size_t kAdditionGroups = 16;

/// For one launch: the chunk that may add to each group. Chunks must start in order, and each must take its turns.
struct AdditionTurns {
  struct alignas(64) Turn {
    std::atomic<std::uint32_t> chunk{0};
  };

  std::array<Turn, kAdditionGroups> groups;
};

/// A thread has one at a time.
class ChunkAdditions {
 public:
  ChunkAdditions(vm::JavaThread& thread, AdditionTurns& turns, std::uint32_t chunk);
  /// Makes the additions, and passes the turns on. A safepoint.
  ~ChunkAdditions();
  ChunkAdditions(const ChunkAdditions&) = delete;
  ChunkAdditions& operator=(const ChunkAdditions&) = delete;

  /// What kernels call. The place of a float is marked with kFloatPlace, and its amount is widened.
  static void note(ChunkAdditions* self, std::uintptr_t place, double amount);
  static constexpr std::uintptr_t kFloatPlace = 1;

 private:
  static constexpr std::size_t kMostNoted = 8192;

  struct Addition {
    std::uintptr_t place;
    double amount;
  };
  using Notes = std::array<std::array<Addition, kMostNoted>, kAdditionGroups>;

  static Notes& own_notes();
  [[gnu::noinline]] void add_to(std::size_t group);

  vm::JavaThread& thread_;
  AdditionTurns& turns_;
  const std::uint32_t chunk_;
  Notes& notes_ = own_notes();
  std::array<std::uint32_t, kAdditionGroups> counts_{};
};

}  // namespace cojvm::gpu
