#include "hlrc/page_table.hpp"

#include <utility>

namespace cojvm::hlrc {

PageTable::PageTable(const Geometry& geometry, const Limits& limits, NodeId self, Host& host)
    : geometry_(geometry),
      self_(self),
      own_slice_{geometry.first_page_of(self), geometry.pages_per_slice},
      host_(host),
      pages_(geometry.page_count()),
      used_pages_(geometry.nodes),
      residency_(geometry, limits.boundaries / 3, *this) {}

std::size_t PageTable::boundaries_around(PageRun run) const {
  const std::uint32_t last = std::min(raw(run.end()), geometry_.page_count() - 1);
  std::size_t count = 0;
  for (std::uint32_t page = std::max(raw(run.first), 1U); page <= last; ++page) {
    count += protection(PageId{page}) != protection(PageId{page - 1});
  }
  return count;
}

void PageTable::protect(PageRun run, Protection wanted) {
  if (wanted == Protection::read) residency_.bring_back({&run, 1});
  if (wanted == Protection::none) residency_.take_back(run);
  boundaries_ -= boundaries_around(run);
  bool changed = false;
  for (PageId page = run.first; page < run.end(); ++page) {
    const Protection old = protection(page);
    if (old == wanted) continue;
    changed = true;
    pages_[raw(page)].protection_change = raw(wanted) ^ raw(initial_protection(page));
    std::uint32_t& used = used_pages_[raw(geometry_.owner_of(page))];
    used = std::max(used, raw(page) % geometry_.pages_per_slice + 1);
  }
  boundaries_ += boundaries_around(run);
  if (changed) residency_.is_in_use() ? residency_.show(run) : host_.protect(run, wanted);
}

void PageTable::protect(std::vector<PageId>& pages, Protection wanted) {
  if (pages.empty()) return;
  sort_without_repeats(pages);
  PageRun span{pages.front(), 0};
  for (const PageId page : pages) {
    if (!can_bridge(span.end(), page, wanted)) protect(std::exchange(span, {page, 0}), wanted);
    span.count = raw(page) + 1 - raw(span.first);
  }
  protect(span, wanted);
}

bool PageTable::can_bridge(PageId first, PageId end, Protection wanted) const {
  constexpr std::uint32_t kLongestBridge = 64;
  if (raw(end) - raw(first) > kLongestBridge) return false;
  while (first < end && protection(first) == wanted) ++first;
  return first == end;
}

std::vector<PageRun> PageTable::hide(std::span<const PageId> pages) {
  constexpr std::size_t kMaxRuns = 64;
  std::vector<PageRun> runs = runs_of(pages);
  if (runs.size() > kMaxRuns) {
    // A span over two slices would take in all the unused part of the first.
    std::vector<PageRun> spans;
    for (const PageRun run : runs) {
      if (spans.empty() || !slice_around(spans.back().first).contains(run.first)) spans.push_back(run);
      spans.back().count = raw(run.end()) - raw(spans.back().first);
    }
    runs = std::move(spans);
  }
  for (const PageRun run : runs) host_.protect(run, Protection::none);
  return runs;
}

void PageTable::store(PageRun pages, const std::uint8_t* bytes) {
  for (PageId page = pages.first; page < pages.end(); ++page, bytes += geometry_.page_bytes) {
    std::memcpy(host_.bytes_of(page), bytes, geometry_.page_bytes);
  }
}

}  // namespace cojvm::hlrc
