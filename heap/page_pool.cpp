#include "heap/page_pool.hpp"

namespace cojvm::heap {

using dsm::kPageBytes;

constexpr std::size_t kReserveBytes = std::size_t{16} << 20;

// The first page is never used, so that no object lies at the heap's base.
PagePool::PagePool(dsm::SliceOwner& node)
    : node_(node),
      slice_(node.own_slice()),
      free_{{slice_.begin + kPageBytes, slice_.end}},
      stale_(slice_.size() / kPageBytes),
      high_water_(slice_.begin) {}

std::optional<PagePool::Run> PagePool::take(std::size_t least, std::size_t most, Reach reach) {
  auto found = least >= hint_bytes_ ? free_.lower_bound(hint_address_) : free_.begin();
  while (found != free_.end() && found->second - found->first < least) ++found;
  if (found == free_.end()) return std::nullopt;
  const auto [begin, end] = *found;
  const std::uintptr_t limit = reach == Reach::usual ? slice_.end - kReserveBytes : slice_.end;
  if (begin + least > limit) return std::nullopt;
  hint_address_ = begin;
  hint_bytes_ = least;

  Run run{.range = {begin, std::min({end, begin + most, limit})}};
  free_.erase(found);
  if (run.range.end < end) free_.emplace(run.range.end, end);
  high_water_ = std::max(high_water_, run.range.end);
  for (std::uintptr_t page = begin; page < run.range.end; page += kPageBytes) {
    if (is_stale(page)) run.stale = {run.stale.size() == 0 ? page : run.stale.begin, page + kPageBytes};
    is_stale(page) = true;
  }
  return run;
}

void PagePool::give_back(dsm::AddressRange range) {
  hint_address_ = 0;
  auto next = free_.lower_bound(range.begin);
  if (next != free_.end() && next->first == range.end) {
    range.end = next->second;
    next = free_.erase(next);
  }
  if (next != free_.begin() && std::prev(next)->second == range.begin) {
    std::prev(next)->second = range.end;
  } else {
    free_.emplace_hint(next, range.begin, range.end);
  }
}

bool PagePool::is_free(std::uintptr_t page) const {
  const auto after = free_.upper_bound(page);
  return after != free_.begin() && page < std::prev(after)->second;
}

void PagePool::trim(std::size_t kept_bytes) {
  std::size_t kept_pages = kept_bytes / kPageBytes;
  for (const auto [begin, free_end] : free_) {
    const std::uintptr_t end = std::min(free_end, high_water_);
    dsm::AddressRange dropped;
    for (std::uintptr_t page = begin; page < end; page += kPageBytes) {
      if (!is_stale(page)) continue;
      if (kept_pages > 0) {
        --kept_pages;
        continue;
      }
      is_stale(page) = false;
      dropped = {dropped.size() == 0 ? page : dropped.begin, page + kPageBytes};
    }
    if (dropped.size() != 0) node_.drop_pages(dropped);
  }
}

}  // namespace cojvm::heap
