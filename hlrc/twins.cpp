#include "hlrc/twins.hpp"

#include <algorithm>
#include <cstring>

namespace cojvm::hlrc {
namespace {

// Each stream of writes reopens the page that it is in, so a few prove nothing.
constexpr std::size_t kTwinsPerReopening = 512;
constexpr unsigned kSmallIntervalsBeforeShrinking = 16;

}  // namespace

Twins::Twins(const Geometry& geometry, const Limits& limits)
    : page_bytes_(geometry.page_bytes),
      limits_(limits),
      memory_((limits.most_twins + (kMostPagesPerInstruction + 1) * limits.batch_pages) * page_bytes_),
      allowance_(limits.twins) {}

std::uint32_t Twins::save(const void* page) {
  std::memcpy(&memory_[count_ * page_bytes_], page, page_bytes_);
  return ++count_;
}

void Twins::note_early_close(std::vector<PageId> pages) {
  closed_early_ = std::move(pages);
  std::ranges::sort(closed_early_);
}

void Twins::note_write_fault(PageId page) {
  ++write_faults_;
  if (std::ranges::binary_search(closed_early_, page)) ++reopened_;
}

bool Twins::try_to_grow() {
  if (allowance_ == limits_.most_twins || reopened_ <= limits_.twins / kTwinsPerReopening) return false;
  allowance_ = std::min(2 * allowance_, limits_.most_twins);
  return true;
}

void Twins::clear() {
  small_intervals_ = count_ < limits_.twins ? small_intervals_ + 1 : 0;
  count_ = 0;
  write_faults_ = 0;
  reopened_ = 0;
  if (allowance_ == limits_.twins || small_intervals_ < kSmallIntervalsBeforeShrinking) return;
  allowance_ = limits_.twins;
  memory_.reset();
}

}  // namespace cojvm::hlrc
