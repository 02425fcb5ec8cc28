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
  kResults = kExtents + kParallelDimensions,
  kHeapOffset,  ///< From a heap address to its place on the device.
  kEntryParameters,
};

/// The results begin with a failure's site and its two operands. Each word has the iteration's number in its high half,
/// so the least of each, taken one by one, describe the first failure. Then come the accumulators of each block.
inline constexpr unsigned kFailureWords = 3;
inline constexpr std::uint64_t kNoFailure = ~std::uint64_t{0};
/// In one call, so that an iteration's number fits.
inline constexpr std::uint64_t kMaxIterations = std::uint64_t{1} << 31;

inline constexpr unsigned kThreadsPerBlock = 256;
inline constexpr const char* kGpuEntryName = "java_kernel";

using CpuEntry = void (*)(const std::uint64_t* parameters);

/// A CpuEntry, which runs all its iterations in order, as one block. `uses_offset` is for a device whose memory the CPU
/// can reach.
KernelEntry compile_for_cpu(const KernelCode& code, Proofs proofs, bool uses_offset);
/// The innermost dimension lies along x. Any grid will do, with blocks of kThreadsPerBlock threads.
std::string compile_for_gpu(const KernelCode& code, Proofs proofs, unsigned capability, std::string_view libdevice);

/// For --print-kernels.
void print_kernel(std::string_view name, std::string_view text);

/// For `count` iterations from the job's `first`th on, without a heap offset.
std::vector<std::uint64_t> entry_parameters(const Job& job, std::uint64_t first, std::uint64_t count,
                                            std::uint64_t results);

/// Adds what an entry point left in its results to the outcome of the iterations before.
void collect_results(const KernelCode& code, std::span<const std::uint64_t> results, Outcome& outcome);

}  // namespace cojvm::gpu
