#include "dsm/huge_pages.hpp"

#include <sys/mman.h>
#include <sys/prctl.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <condition_variable>
#include <mutex>

#include "dsm/node.hpp"

namespace cojvm::dsm {
namespace {

using Clock = std::chrono::steady_clock;

constexpr off_t kHugePageBytes = 2 << 20;
constexpr int kCollapse = 25;  // MADV_COLLAPSE, from Linux 6.1, which Debian 12's C library does not name.
constexpr std::chrono::milliseconds kShortestRest{200};
/// A pass is followed by a rest this many times as long, which bounds the cost.
constexpr int kRestPerWork = 30;

// Parts with holes are left alone: filling them would cost memory, and untouched pages would no longer look so. The
// kernel refuses a part that is unevenly protected or busy, and the next pass tries it again.
void collapse_full_parts(int file, const std::stop_token& stop) {
  for (off_t data = lseek(file, 0, SEEK_DATA); data >= 0;) {
    const off_t hole = lseek(file, data, SEEK_HOLE);
    const off_t first = (data + kHugePageBytes - 1) / kHugePageBytes * kHugePageBytes;
    for (off_t part = first; part + kHugePageBytes <= hole && !stop.stop_requested(); part += kHugePageBytes) {
      madvise(reinterpret_cast<void*>(kHeapBase + part), kHugePageBytes, kCollapse);
    }
    data = lseek(file, hole, SEEK_DATA);
  }
}

}  // namespace

std::jthread start_huge_page_collapser(int heap_file) {
  return std::jthread([heap_file](const std::stop_token& stop) {
    prctl(PR_SET_NAME, "cojvm-collapse");
    std::mutex mutex;
    std::condition_variable_any stopped;
    std::unique_lock lock(mutex);
    for (Clock::duration rest = kShortestRest;
         !stopped.wait_for(lock, stop, rest, [&] { return stop.stop_requested(); });) {
      const Clock::time_point start = Clock::now();
      collapse_full_parts(heap_file, stop);
      rest = std::max<Clock::duration>(kShortestRest, (Clock::now() - start) * kRestPerWork);
    }
  });
}

}  // namespace cojvm::dsm
