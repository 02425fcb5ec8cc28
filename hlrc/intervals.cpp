// This node's writes: opening pages for them, and closing the interval that they belong to.

#include <functional>
#include <map>

#include "hlrc/protocol.hpp"

namespace cojvm::hlrc {

void Protocol::open_for_writing(PageId page) {
  if (twins_ >= limits_.twins) close_interval();
  std::vector<PageId> pages = forecast_.plan_writes(page);
  for (const PageId id : pages) mark_dirty(id, id != page || !pages_.is_home(id));
  pages_.protect(pages, Protection::write);
}

void Protocol::mark_dirty(PageId id, bool with_twin) {
  Page& page = pages_[id];
  if (page.dirty) return;
  page.dirty = true;
  const bool is_home = pages_.is_home(id);
  (is_home ? dirty_home_ : dirty_copies_).push_back(id);
  if (!with_twin) return;
  std::memcpy(&twin_memory_[std::size_t{twins_} * geometry_.page_bytes], host_.bytes_of(id), geometry_.page_bytes);
  page.twin = ++twins_;
  if (is_home) return;
  list_for_eviction(id);
  host_.count(Event::twin_made, 1);
}

const std::uint8_t* Protocol::twin_of(PageId page) const {
  return &twin_memory_[std::size_t{pages_[page].twin - 1} * geometry_.page_bytes];
}

// One cut: a thread that writes after it, to a page that matters, faults and waits for this call to end. Copies are
// protected before anything is compared, because a diff must not show a write without those that came before it.
void Protocol::close_interval() {
  if (dirty_pages() == 0) return;
  const Interval interval = ++time_[self_];
  pages_.protect(dirty_copies_, Protection::read);
  close_home_pages(interval);
  send_diffs(interval);
  twins_ = 0;
}

// A notice outdates every copy handed out so far, so a changed page stays writable and is untracked from here on.
void Protocol::close_home_pages(Interval interval) {
  const auto is_unchanged = [&](PageId page) {
    return pages_[page].twin != 0 && std::memcmp(host_.bytes_of(page), twin_of(page), geometry_.page_bytes) == 0;
  };
  std::ranges::sort(dirty_home_);
  std::vector<PageId> unchanged;
  std::ranges::copy_if(dirty_home_, std::back_inserter(unchanged), is_unchanged);
  pages_.protect(unchanged, Protection::read);
  std::erase_if(unchanged, std::not_fn(is_unchanged));

  std::vector<PageId> changed;
  for (const PageId id : dirty_home_) {
    Page& page = pages_[id];
    page.dirty = false;
    page.twin = 0;
    const bool has_changed = !std::ranges::binary_search(unchanged, id);
    forecast_.on_closed(id, interval, has_changed);
    if (!has_changed) continue;
    changed.push_back(id);
    page.current_at = 0;
    page.streak = 0;
  }
  dirty_home_.clear();
  for (const PageRun run : runs_of(changed)) record({interval, run, self_, self_});
}

void Protocol::send_diffs(Interval interval) {
  struct Batch {
    base::WireWriter diffs;
    std::vector<PageId> pages;
    bool carries_references = false;
  };
  std::map<NodeId, Batch> batches;
  for (const PageId id : dirty_copies_) {
    const auto [entry, is_new] = batches.try_emplace(pages_.home(id));
    Batch& batch = entry->second;
    if (is_new) batch.diffs.put(interval);
    Page& page = pages_[id];
    const std::size_t size_before = batch.diffs.view().size();
    const DiffSummary diff = write_diff(geometry_, id, page.kind, host_.bytes_of(id), twin_of(id), batch.diffs);
    if (diff.changed) batch.pages.push_back(id);
    if (diff.carries_references) host_.references_leaving(id);
    if (diff.changed && page.kind != PageKind::references) {
      host_.count(Event::array_diff_sent, 1);
      host_.count(Event::array_bytes_sent, batch.diffs.view().size() - size_before);
    }
    batch.carries_references |= diff.carries_references;
    forecast_.on_closed(id, interval, diff.changed);
    page.dirty = false;
    page.twin = 0;
  }
  dirty_copies_.clear();

  // The interval's notices must be complete before any of them leaves.
  for (const auto& [home, batch] : batches) {
    for (const PageRun run : runs_of(batch.pages)) record({interval, run, self_, home});
  }
  for (auto& [home, batch] : batches) {
    if (batch.pages.empty()) continue;
    host_.count(Event::diff_sent, batch.pages.size());
    transmit(home, MessageKind::diffs, batch.carries_references, std::move(batch.diffs));
  }
}

void Protocol::watch(PageRun run) {
  close_interval();
  std::vector<PageId> readable;
  for (PageId page = run.first; page < run.end(); ++page) {
    if (pages_.protection(page) != Protection::none) readable.push_back(page);
  }
  if (pages_.boundaries() + 2 * runs_of(readable).size() > limits_.boundaries) return;
  pages_.protect(readable, Protection::read);
  for (const PageId id : readable) {
    pages_[id].watched = true;
    pages_[id].handed_out |= pages_.is_own(id);
  }
}

}  // namespace cojvm::hlrc
