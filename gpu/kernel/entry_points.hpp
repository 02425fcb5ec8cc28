#pragma once

// Wraps a kernel's iteration in the loops of a back end, and compiles it.

#include <span>
#include <string>

#include "gpu/job.hpp"

namespace cojvm::gpu {

/// An entry point's parameters, all 64 bits wide. The kernel's arguments follow.
enum EntryParameter : unsigned {
  kFirstIteration,
  kExtents,  ///< One for each parallel dimension; the first counts from kFirstIteration.
  kStrands = kExtents + kParallelDimensions,  ///< The job's, as its bytes.
  kFailures,
  kResults,
  kBins,
  kAdditions,   ///< A core's ChunkAdditions, or a device's LogHeader.
  kHeapOffset,  ///< From a heap address to its place on the device.
  kEntryParameters,
};

/// A failure's site and its two operands. Each word has the iteration's number in its high half, so the least of each,
/// taken one by one, describe the first failure.
inline constexpr unsigned kFailureWords = 3;
inline constexpr std::uint64_t kNoFailure = ~std::uint64_t{0};
using Failures = std::array<std::uint64_t, kFailureWords>;
inline constexpr Failures kNoFailures{kNoFailure, kNoFailure, kNoFailure};

/// The results begin with a byte that a failure sets, which spares the host a look at a device's failure words. Then
/// each reduction has packed partial results: from a device one for each block, and from a core one for each strand of
/// a band, or just one if the order does not matter.
inline constexpr std::uint64_t kMaxPartials = std::uint64_t{1} << kMaxBandBits;
constexpr std::size_t partials_offset(std::size_t reduction) {
  constexpr std::size_t kCacheLineBytes = 64;
  return kCacheLineBytes + reduction * (kMaxPartials * sizeof(vm::Value) + kCacheLineBytes);
}
inline constexpr std::size_t kResultBytes = partials_offset(kMaxReductions);

inline constexpr unsigned kThreadsPerBlock = 1U << kBlockBits;
inline constexpr unsigned kMaxThreadsPerBlock = 1024;
inline constexpr std::size_t kSharedBytes = std::size_t{48} << 10;
inline constexpr const char* kEntryName = "java_kernel";

/// How a launch would like the operands of an inner loop to be staged through shared memory. Any will do for any
/// launch.
struct TileWish {
  /// If a block works on a line of iterations: on how many. Zero for no tiles at all.
  unsigned line = 0;
  /// The innermost two dimensions are both long.
  bool may_be_square = false;
  /// There are so many iterations that their threads hide each other's waits.
  bool fills_device = false;

  auto operator<=>(const TileWish&) const = default;
};

/// One of the ways in which a kernel can be compiled.
struct Flavour {
  Proofs proofs;
  MathSource math = MathSource::gpu;
  TileWish tiles;
  /// For a core that has the turn to add to all reals, and so need not note anything.
  bool adds_at_once = false;

  auto operator<=>(const Flavour&) const = default;
};

/// The iterations of one block, along the innermost dimension and the next. All zero if the kernel has no tiles.
struct TileSize {
  unsigned width = 0;
  unsigned height = 0;
};

struct CompiledKernel {
  KernelEntry entry;
  TileSize tile;
};

/// Runs its iterations in order. If a reduction depends on the order, they lie in one band, whose strands have values.
using CoreEntry = void (*)(const std::uint64_t* parameters);
CompiledKernel compile_for_cores(const KernelCode& code, const Flavour& flavour);

// A device's blocks have kThreadsPerBlock threads. A kernel with tiles takes a line of blocks, one for each tile, and
// one with reductions a line of blocks for the strands of whole bands. For any other, any grid will do; the innermost
// dimension lies along x.

struct Ptx {
  std::string text;
  TileSize tile;
};
Ptx compile_for_gpu(const KernelCode& code, const Flavour& flavour, unsigned capability, std::string_view libdevice);

/// What a GPU gives each thread by itself.
struct SimulatedThread {
  std::array<unsigned, 3> thread, threads, block, blocks;
  std::byte* shared;
  void (*barrier)(SimulatedThread* self);
  /// A block kernel's threads may end while others wait at a barrier. Its entry point sets this.
  bool may_leave_early;
};
/// A GPU's code for one thread, on the CPU.
using SimulatedEntry = void (*)(const std::uint64_t* parameters, SimulatedThread* self);
CompiledKernel compile_for_simulator(const KernelCode& code, const Flavour& flavour);
/// A SimulatedEntry too, but one that works on the heap.
CompiledKernel compile_blocks_for_cores(const KernelCode& code, const Flavour& flavour);

/// For --print-kernels.
void print_kernel(std::string_view name, std::string_view text);

/// For `count` iterations from the job's `first`th on, without addresses for the results or a heap offset.
std::vector<std::uint64_t> entry_parameters(const Job& job, std::uint64_t first, std::uint64_t count);

/// Adds the partial results that an entry point has left, each for `2^level` strands. A reduction whose order does not
/// matter has only `unordered_count`.
void note_partials(const KernelCode& code, const std::byte* results, std::uint64_t first_strand, unsigned level,
                   std::uint64_t count, std::uint64_t unordered_count, Outcome& outcome);

/// Unless the outcome has an earlier failure.
void note_failure(const Failures& failures, Outcome& outcome);

}  // namespace cojvm::gpu
