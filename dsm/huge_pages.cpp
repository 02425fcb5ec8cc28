#include "dsm/huge_pages.hpp"

#include <linux/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <atomic>
#include <bit>

namespace cojvm::dsm {
namespace {

constexpr std::uint32_t kPagesInOne = HugePages::kBytes / kPageBytes;
constexpr std::uint32_t kPagesInPart = kPagesInOne / 64;
constexpr std::uint64_t kAllParts = ~std::uint64_t{0};
constexpr int kPartsWorthJoining = 40;
// The program may touch little of a bigger array, or leave that to other nodes.
constexpr std::uint32_t kMostEagerPages = (std::size_t{128} << 20) / kPageBytes;

}  // namespace

void HugePages::on_allocated(hlrc::PageRun run) {
  if (run.count > kMostEagerPages) return;
  for (std::size_t index = raw(run.first) / kPagesInOne; index * kPagesInOne < raw(run.end()); ++index) {
    if (std::atomic_ref(touches_[index]).exchange(kAllParts) != kAllParts) join(index);
  }
}

void HugePages::on_copied(hlrc::PageId page) {
  const std::size_t index = raw(page) / kPagesInOne;
  const std::atomic_ref touches(touches_[index]);
  const std::uint64_t part = std::uint64_t{1} << (raw(page) % kPagesInOne / kPagesInPart);
  if ((touches.load(std::memory_order_relaxed) & part) != 0) return;
  if (std::popcount(touches.fetch_or(part) | part) < kPartsWorthJoining) return;
  if (touches.exchange(kAllParts) != kAllParts) join(index);
}

// One that is only cut into stays as it is, or it would be copied again and again.
void HugePages::on_dropped(hlrc::PageRun run) {
  const std::size_t first = (raw(run.first) + kPagesInOne - 1) / kPagesInOne;
  for (std::size_t index = first; index < raw(run.end()) / kPagesInOne; ++index)
    std::atomic_ref(touches_[index]).store(0);
}

// The kernel joins only what has a page already. If it refuses, the pages stay small. The C library's madvise would go
// through UCX, which takes locks.
void HugePages::join(std::size_t index) const {
  for (const int advice : {MADV_POPULATE_READ, MADV_COLLAPSE, MADV_DONTNEED})
    syscall(SYS_madvise, view_ + index * kBytes, advice == MADV_POPULATE_READ ? kPageBytes : kBytes, advice);
}

}  // namespace cojvm::dsm
