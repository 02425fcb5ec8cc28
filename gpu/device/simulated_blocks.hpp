#pragma once

#include <memory>

#include "gpu/device/device.hpp"

namespace cojvm::gpu {

/// Runs a GPU's threads on the calling thread: block after block, and within a block from barrier to barrier. Shared
/// memory starts out as garbage, and the threads change their order at each barrier, so that a missing one shows.
class SimulatedBlocks {
 public:
  SimulatedBlocks();
  ~SimulatedBlocks();

  /// Runs the blocks from `first` up to `end`, counted along x first.
  void run(SimulatedEntry entry, const Grid& grid, std::uint64_t first, std::uint64_t end,
           const std::uint64_t* parameters);

 private:
  struct Fiber;
  struct Memory;

  void run_block(const SimulatedThread& block);
  void prepare(Fiber& fiber, const SimulatedThread& block, unsigned number);
  void resume(Fiber& fiber);
  [[noreturn]] static void run_fiber(void* fiber);
  static void wait_at_barrier(SimulatedThread* self);

  std::unique_ptr<Memory> memory_;
  SimulatedEntry entry_ = nullptr;
  const std::uint64_t* parameters_ = nullptr;
  void* own_stack_ = nullptr;
};

}  // namespace cojvm::gpu
