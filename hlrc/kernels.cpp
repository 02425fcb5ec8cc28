// What the protocol does for a kernel on one of the node's devices, which takes no faults. See residency.hpp.

#include "hlrc/protocol.hpp"

namespace cojvm::hlrc {

// A fault would guess, and take a neighbour's results off its device for nothing.
void Protocol::fetch_for_kernel(PageRun run) {
  if (limits_.cached_pages != Limits().cached_pages) return;
  for (PageId page = run.first; page < run.end();) {
    ReadPlan plan{.home = pages_.home(page), .stream = {page, 0}};
    while (plan.stream.end() < run.end() && plan.stream.count < limits_.batch_pages &&
           forecast_.is_fetchable(plan.stream.end(), plan.home)) {
      pages_[plan.stream.end()].fetching = true;
      ++plan.stream.count;
    }
    const PageRun wanted = plan.stream;
    if (wanted.count != 0) request(wanted.first, std::move(plan));
    page = page + std::max(wanted.count, 1U);
  }
}

void Protocol::begin_kernel(Residency::Writing& writing, std::span<const PageRun> runs) {
  open_for_kernel(residency().not_newest_on(writing.device, runs));
  residency().begin_writing(writing, runs);
  claim(writing.borrowed);
}

void Protocol::open_for_kernel(std::span<const PageRun> runs) {
  const auto is_closed = [&](PageId id) { return pages_.is_home(id) && pages_.protection(id) == Protection::read; };
  for (const PageRun run : runs) {
    for (PageId page = run.first; page < run.end(); ++page) {
      if (!is_closed(page)) continue;
      if (!may_open_more()) close_interval();
      make_room(2);
      PageRun opened{page, 0};
      for (; opened.end() < run.end() && is_closed(opened.end()); ++opened.count) mark_dirty(opened.end());
      pages_.protect(opened, Protection::write);
    }
  }
}

// The other dirty pages get their notices unseen.
void Protocol::bring_back_compared_pages(std::vector<PageId> kept_open) {
  if (!pages_.residency().is_in_use()) return;
  std::ranges::copy_if(dirty_home_, std::back_inserter(kept_open), [&](PageId id) { return pages_[id].twin != 0; });
  bring_back(std::move(kept_open));
}

void Protocol::bring_back(std::vector<PageId> pages) {
  sort_without_repeats(pages);
  pages_.residency().bring_back(runs_of(pages));
}

}  // namespace cojvm::hlrc
