#include "dsm/huge_copies.hpp"

#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <bit>

#include "dsm/huge_pages.hpp"

namespace cojvm::dsm {
namespace {

constexpr std::size_t kPartBytes = HugePages::kBytes / 64;
constexpr int kPartsWhenDense = 40;

// The advice is taken back, so that the mapping joins its neighbours again. The C library's madvise would go through
// UCX, which takes locks.
void populate_as_huge(std::uintptr_t start) {
  syscall(SYS_madvise, start, HugePages::kBytes, MADV_HUGEPAGE);
  syscall(SYS_madvise, start, kPageBytes, MADV_POPULATE_WRITE);
  syscall(SYS_madvise, start, HugePages::kBytes, MADV_NOHUGEPAGE);
}

}  // namespace

HugeCopies::HugeCopies(AddressRange heap, AddressRange own_slice)
    : heap_(heap), own_slice_(own_slice), touches_(heap.size() / HugePages::kBytes + 1) {}

bool HugeCopies::is_dense(std::size_t index) const { return std::popcount(touches_[index]) >= kPartsWhenDense; }

void HugeCopies::on_copied(hlrc::PageId page) {
  const std::size_t offset = raw(page) * kPageBytes;
  if (own_slice_.contains(heap_.begin + offset)) return;
  const std::size_t index = offset / HugePages::kBytes;
  const std::uintptr_t start = heap_.begin + index * HugePages::kBytes;
  const bool goes_on_from_bulk = touches_[index] == 0 && index > 0 && is_dense(index - 1);
  if (goes_on_from_bulk && start + HugePages::kBytes <= heap_.end) populate_as_huge(start);
  touches_[index] |= std::uint64_t{1} << (offset % HugePages::kBytes / kPartBytes);
}

}  // namespace cojvm::dsm
