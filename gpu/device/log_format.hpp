#pragma once

// A log of additions, as kernels write it and log_kernels.cu reads it. That file has no standard library.

namespace cojvm::gpu {

using LogWord = unsigned long long;  // NOLINT(google-runtime-int)

/// The entries follow it.
struct LogHeader {
  /// It goes on counting when the log is full. Every thread updates it, so it has a cache line to itself.
  alignas(128) LogWord count;
  alignas(128) LogWord capacity;
  LogWord lowest_place;
  LogWord iteration_bits;
};

/// One iteration's entries lie in its order, so a stable sort by key gives each place's additions in the loop's.
///
///     key = | (place - lowest_place) / 4 | whether it is a float | iteration |
struct alignas(16) LogEntry {
  LogWord key;
  double amount;  ///< A float's is widened.
};

inline constexpr LogWord kFloatKey = 1;

// Sorting takes a pass for each digit of the keys. In a pass, each warp has a stretch of the entries.
inline constexpr unsigned kDigitBits = 8;
inline constexpr unsigned kDigitValues = 1U << kDigitBits;
inline constexpr unsigned kWarpThreads = 32;
/// Each of the kernels has blocks of this many threads.
inline constexpr unsigned kSortingThreads = kDigitValues;
inline constexpr unsigned kWarpsPerBlock = kSortingThreads / kWarpThreads;
/// With more, the places that they write to would not all stay in the cache.
inline constexpr unsigned kMostSortingWarps = 2048;

/// What the kernels of a pass hand to each other.
struct DigitTables {
  unsigned counts[kMostSortingWarps][kDigitValues];
  /// How many entries with the same digit come before the warp's, and how many have a lower one.
  unsigned earlier[kMostSortingWarps][kDigitValues];
  unsigned lower[kDigitValues];
};

}  // namespace cojvm::gpu
