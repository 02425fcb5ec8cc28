// Sorts a log of additions, and makes them. Clang compiles this to PTX by itself, without the CUDA Toolkit.

#include "gpu/device/log_format.hpp"

// A test has its own of these, for the CPU.
#ifdef __CUDA__
#define KERNEL extern "C" __attribute__((global))
#define DEVICE __attribute__((device, always_inline))
#define SHARED __attribute__((shared))

static DEVICE unsigned thread_in_block() { return __nvvm_read_ptx_sreg_tid_x(); }
static DEVICE unsigned own_block() { return __nvvm_read_ptx_sreg_ctaid_x(); }
static DEVICE unsigned block_count() { return __nvvm_read_ptx_sreg_nctaid_x(); }
static DEVICE void meet_block() { __syncthreads(); }
static DEVICE void meet_warp() { __nvvm_bar_warp_sync(~0U); }
static DEVICE unsigned lanes_where(bool holds) { return __nvvm_vote_ballot_sync(~0U, holds); }
static DEVICE void prefetch(const void* place) { asm volatile("prefetch.L1 [%0];" : : "l"(place)); }
#endif

namespace cojvm::gpu {
namespace {

DEVICE unsigned thread_in_grid() { return own_block() * kSortingThreads + thread_in_block(); }
DEVICE unsigned own_lane() { return thread_in_block() % kWarpThreads; }
DEVICE unsigned own_warp() { return thread_in_grid() / kWarpThreads; }

/// Of the lanes that have an entry, those whose digit is this lane's.
DEVICE unsigned lanes_with(unsigned digit, bool has_entry) {
  unsigned lanes = lanes_where(has_entry);
#pragma unroll
  for (unsigned bit = 0; bit < kDigitBits; ++bit) {
    const bool is_set = (digit >> bit & 1) != 0;
    const unsigned set = lanes_where(is_set);
    lanes &= is_set ? set : ~set;
  }
  return lanes;
}

/// Gives each entry of the warp's stretch, in order, the next number of its digit. `numbers` is the warp's own.
template <typename Visit>
DEVICE void number_entries(const LogEntry* entries, LogWord count, LogWord shift, unsigned* numbers, Visit visit) {
  const LogWord rounds = (count - 1) / (block_count() * kSortingThreads) + 1;
  const auto entry_at = [&](LogWord index) { return entries[index < count ? index : 0]; };
  LogWord index = own_warp() * rounds * kWarpThreads + own_lane();
  LogEntry next = entry_at(index);
  for (LogWord round = 0; round < rounds; ++round, index += kWarpThreads) {
    const LogEntry entry = next;
    next = entry_at(index + kWarpThreads);  // It is under way during the round.
    const unsigned digit = entry.key >> shift & (kDigitValues - 1);
    const unsigned peers = lanes_with(digit, index < count);
    meet_warp();
    const unsigned number = numbers[digit] + __builtin_popcount(peers & ((1U << own_lane()) - 1));
    meet_warp();
    if (peers >> own_lane() == 1) numbers[digit] = number + 1;
    if (index < count) visit(entry, number);
  }
  meet_warp();
}

/// Adds the entries from `first` on that have its place.
template <typename Real>
DEVICE void add_run(Real* place, const LogEntry* first, const LogEntry* end, LogWord iteration_bits) {
  constexpr unsigned kLoadsAtOnce = 32, kEntriesAhead = 256, kEntriesPerSector = 2;
  const auto belongs = [&](const LogEntry* entry) {
    return entry < end && entry->key >> iteration_bits == first->key >> iteration_bits;
  };
  Real sum = *place;
  const LogEntry* next = first;
  for (; belongs(next + kLoadsAtOnce - 1); next += kLoadsAtOnce) {
    if (end - next > kEntriesAhead + kLoadsAtOnce) {
#pragma unroll
      for (unsigned k = 0; k < kLoadsAtOnce; k += kEntriesPerSector) prefetch(next + kEntriesAhead + k);
    }
#pragma unroll
    for (unsigned k = 0; k < kLoadsAtOnce; ++k) sum += static_cast<Real>(next[k].amount);
  }
  for (; belongs(next); ++next) sum += static_cast<Real>(next->amount);
  *place = sum;
}

}  // namespace

KERNEL void count_digits(const LogEntry* entries, LogWord count, LogWord shift, DigitTables* tables) {
  SHARED unsigned all_numbers[kWarpsPerBlock][kDigitValues];
  unsigned* numbers = all_numbers[own_warp() % kWarpsPerBlock];
  for (unsigned digit = own_lane(); digit < kDigitValues; digit += kWarpThreads) numbers[digit] = 0;
  number_entries(entries, count, shift, numbers, [](const LogEntry& /*entry*/, unsigned /*number*/) {});
  for (unsigned digit = own_lane(); digit < kDigitValues; digit += kWarpThreads)
    tables->counts[own_warp()][digit] = numbers[digit];
}

/// One block, with a thread for each digit.
KERNEL void sum_counts(DigitTables* tables, LogWord warps) {
  constexpr unsigned kLoadsAtOnce = 32;
  SHARED unsigned totals[kDigitValues];
  const unsigned digit = thread_in_block();
  unsigned total = 0;
  for (unsigned first = 0; first < warps; first += kLoadsAtOnce) {
    unsigned counts[kLoadsAtOnce];
#pragma unroll
    for (unsigned k = 0; k < kLoadsAtOnce; ++k) counts[k] = first + k < warps ? tables->counts[first + k][digit] : 0;
#pragma unroll
    for (unsigned k = 0; k < kLoadsAtOnce; total += counts[k++]) tables->earlier[first + k][digit] = total;
  }
  totals[digit] = total;
  meet_block();
  unsigned lower = 0;
  for (unsigned other = 0; other < digit; ++other) lower += totals[other];
  tables->lower[digit] = lower;
}

KERNEL void move_entries(const LogEntry* entries, LogWord count, LogWord shift, const DigitTables* tables,
                         LogEntry* sorted) {
  SHARED unsigned all_numbers[kWarpsPerBlock][kDigitValues];
  unsigned* numbers = all_numbers[own_warp() % kWarpsPerBlock];
  for (unsigned digit = own_lane(); digit < kDigitValues; digit += kWarpThreads)
    numbers[digit] = tables->lower[digit] + tables->earlier[own_warp()][digit];
  number_entries(entries, count, shift, numbers,
                 [&](const LogEntry& entry, unsigned number) { sorted[number] = entry; });
}

/// A thread for each entry. The one with a place's first makes all its additions.
KERNEL void add_entries(const LogEntry* sorted, LogWord count, LogWord lowest_place, LogWord iteration_bits) {
  const LogEntry* own = sorted + thread_in_grid();
  if (thread_in_grid() >= count) return;
  const LogWord place = own->key >> iteration_bits;
  if (own != sorted && own[-1].key >> iteration_bits == place) return;
  const LogWord address = lowest_place + (place & ~kFloatKey) * 2;
  if ((place & kFloatKey) != 0) {
    add_run(reinterpret_cast<float*>(address), own, sorted + count, iteration_bits);
  } else {
    add_run(reinterpret_cast<double*>(address), own, sorted + count, iteration_bits);
  }
}

}  // namespace cojvm::gpu
