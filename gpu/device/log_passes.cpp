#include "gpu/device/log_passes.hpp"

namespace cojvm::gpu {
namespace {

constexpr std::uint64_t kLeastEntriesPerBlock = 4096;

Grid line_of(std::uint64_t blocks) { return {{static_cast<unsigned>(blocks), 1, 1}, {kSortingThreads, 1, 1}}; }

}  // namespace

std::vector<LogLaunch> launches_for(const WrittenLog& log) {
  const std::uint64_t blocks =
      std::min<std::uint64_t>(divide_up(log.count, kLeastEntriesPerBlock), kMostSortingWarps / kWarpsPerBlock);
  std::vector<LogLaunch> all;
  std::uint64_t from = raw(log.entries), to = raw(log.spare_entries);
  for (unsigned shift = 0; shift < log.key_bits; shift += kDigitBits, std::swap(from, to)) {
    all.push_back({"count_digits", line_of(blocks), {from, log.count, shift, raw(log.tables)}});
    all.push_back({"sum_counts", line_of(1), {raw(log.tables), blocks * kWarpsPerBlock}});
    all.push_back({"move_entries", line_of(blocks), {from, log.count, shift, raw(log.tables), to}});
  }
  all.push_back({"add_entries",
                 line_of(divide_up(log.count, kSortingThreads)),
                 {from, log.count, log.lowest_place, log.iteration_bits}});
  return all;
}

}  // namespace cojvm::gpu
