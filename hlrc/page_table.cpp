#include "hlrc/page_table.hpp"

namespace cojvm::hlrc {

PageTable::PageTable(const Geometry& geometry, NodeId self, Host& host)
    : geometry_(geometry), self_(self), host_(host), pages_(geometry.page_count()), used_pages_(geometry.nodes) {}

std::size_t PageTable::boundaries_around(PageRun run) const {
  const std::uint32_t last = std::min(raw(run.end()), geometry_.page_count() - 1);
  std::size_t count = 0;
  for (std::uint32_t page = std::max(raw(run.first), 1U); page <= last; ++page) {
    count += protection(PageId{page}) != protection(PageId{page - 1});
  }
  return count;
}

void PageTable::protect(PageRun run, Protection wanted) {
  boundaries_ -= boundaries_around(run);
  bool changed = false;
  for (PageId page = run.first; page < run.end(); ++page) {
    const Protection old = protection(page);
    if (old == wanted) continue;
    changed = true;
    if (old == Protection::none) ++cached_pages_;
    if (wanted == Protection::none) --cached_pages_;
    pages_[raw(page)].protection_change = raw(wanted) ^ raw(initial_protection(page));
    std::uint32_t& used = used_pages_[raw(geometry_.home_of(page))];
    used = std::max(used, raw(page) % geometry_.pages_per_slice + 1);
  }
  boundaries_ += boundaries_around(run);
  if (changed) host_.protect(run, wanted);
}

void PageTable::protect(std::vector<PageId>& pages, Protection wanted) {
  std::ranges::sort(pages);
  pages.erase(std::unique(pages.begin(), pages.end()), pages.end());
  for (const PageRun run : runs_of(pages)) protect(run, wanted);
}

std::vector<PageRun> PageTable::hide(std::span<const PageId> pages) {
  constexpr std::size_t kMaxRuns = 64;
  std::vector<PageRun> runs = runs_of(pages);
  if (runs.size() > kMaxRuns) runs = {{pages.front(), raw(pages.back()) - raw(pages.front()) + 1}};
  for (const PageRun run : runs) host_.protect(run, Protection::none);
  return runs;
}

void PageTable::reveal(PageRun run) {
  for (PageRun part{run.first, 0}; part.first < run.end(); part = {part.end(), 0}) {
    while (part.end() < run.end() && protection(part.end()) == protection(part.first)) ++part.count;
    host_.protect(part, protection(part.first));
  }
}

}  // namespace cojvm::hlrc
