// This node's writes: opening pages for them, and closing the interval that they belong to.

#include <functional>
#include <map>

#include "hlrc/protocol.hpp"

namespace cojvm::hlrc {

void Protocol::open_for_writing(PageId page) {
  twins_.note_write_fault(page);
  if (!twins_.admits_fault() && !twins_.try_to_grow()) twins_.note_early_close(dirty_copies_);
  if (!twins_.admits_fault() || !has_room_for_run()) close_interval();
  std::vector<PageId> pages = forecast_.plan_writes(page);
  if (twins_.has_room_for(GapPolicy::most_after_widening(pages.size()))) {
    GapPolicy::widen_opened(pages, [&](PageId id) { return forecast_.is_openable(id) || pages_[id].dirty; });
  }
  // A copy needs a twin for its diff. A home page needs one only to show whether a guess was right.
  for (const PageId id : pages) {
    Habits& habits = pages_[id].habits;
    const bool needs_twin = !pages_.is_home(id) || (id != page && !habits.was_rewritten);
    needs_twin ? mark_dirty_with_twin(id) : mark_dirty(id);
    habits.was_rewritten &= needs_twin;
  }
  pages_[page].habits.took_write_fault = !pages_.is_home(page);
  pages_.protect(pages, Protection::write);
}

// Each run that is protected again may split a mapping.
bool Protocol::has_room_for_run() const { return dirty_runs_ < limits_.boundaries / 4; }

// For a page that is about to be dirty, which starts a run, extends one, or joins two.
void Protocol::count_dirty_run(PageId id) {
  const auto is_in_run = [&](PageId other) {
    return raw(other) < geometry_.page_count() && pages_[other].dirty && pages_.home(other) == pages_.home(id);
  };
  ++dirty_runs_;
  for (const PageId neighbour : {PageId{raw(id) - 1}, id + 1}) {
    if (is_in_run(neighbour) && dirty_runs_ > 1) --dirty_runs_;
  }
}

void Protocol::mark_dirty(PageId id) {
  if (pages_[id].dirty) return;
  count_dirty_run(id);
  pages_[id].dirty = true;
  (pages_.is_home(id) ? dirty_home_ : dirty_copies_).push_back(id);
}

void Protocol::mark_dirty_with_twin(PageId id) {
  if (pages_[id].dirty) return;
  mark_dirty(id);
  save_twin(id, host_.bytes_of(id));
  if (pages_.is_home(id)) return;
  list_for_eviction(id);
  host_.count(Event::twin_made, 1);
}

// One cut: a thread that writes after it, to a page that matters, faults and waits for this call to end. Copies are
// protected before anything is compared, because a diff must not show a write without those that came before it.
void Protocol::close_interval() {
  if (dirty_pages() == 0) return;
  const Interval interval = ++time_[self_];
  pages_.protect(dirty_copies_, Protection::read);
  std::ranges::sort(dirty_home_);
  const std::vector<PageId> open = choose_open_pages();
  bring_back_compared_pages(open);
  const bool has_changes = close_home_pages(interval);
  const std::vector<Snapshot> snapshots = take_snapshots(open);  // Last, to hold all that came before the cut.
  const Readers readers = announce_updates(snapshots, interval);
  if (has_changes || !readers.empty()) updates_.on_home_pages_changed();
  send_diffs(interval);
  send_updates(readers);
  twins_.clear();
  dirty_runs_ = 0;
  keep_open(snapshots);
}

// A notice outdates every copy handed out so far, so a changed page stays writable and is untracked from here on.
// False if no page has changed.
bool Protocol::close_home_pages(Interval interval) {
  const auto is_unchanged = [&](PageId page) {
    return pages_[page].twin != 0 && std::memcmp(host_.bytes_of(page), twin_of(page), geometry_.page_bytes) == 0;
  };
  std::vector<PageId> unchanged;
  std::ranges::copy_if(dirty_home_, std::back_inserter(unchanged), is_unchanged);
  std::vector<PageId> to_protect = unchanged;
  stop_writes_at_home(to_protect);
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
    homes_.on_own_change(id);
  }
  dirty_home_.clear();
  for (Peer& peer : peers_) peer.neighbours.on_changed(changed);
  for (const PageRun run : runs_of(changed)) record({interval, run, self_, self_});
  return !changed.empty();
}

void Protocol::send_diffs(Interval interval) {
  struct Batch {
    base::WireWriter diffs;
    std::vector<PageId> pages;
    bool carries_references = false;
  };
  std::map<NodeId, Batch> batches;
  std::vector<PageId> unchanged;
  const std::size_t part_bytes = std::size_t{limits_.few_pages} * geometry_.page_bytes;
  for (const PageId id : dirty_copies_) {
    Batch& batch = batches[pages_.home(id)];
    // Numbers may go ahead of the notices, and the home can apply them meanwhile.
    if (batch.diffs.view().size() > part_bytes && !batch.carries_references) {
      transmit(pages_.home(id), MessageKind::diffs, Notices::withheld, std::exchange(batch.diffs, {}));
      batch.diffs.reserve(part_bytes + 4 * geometry_.page_bytes);
    }
    Page& page = pages_[id];
    const std::size_t size_before = batch.diffs.view().size();
    const DiffSummary diff = write_diff(geometry_, id, page.kind, host_.bytes_of(id), twin_of(id), batch.diffs);
    if (diff.changed && !batch.pages.empty()) {
      const PageId first = batch.pages.back() + 1;
      const PageRun gap{first, raw(id) - raw(first)};
      if (homes_.should_claim(gap)) write_empty_diffs(gap, batch.diffs);
    }
    (diff.changed ? batch.pages : unchanged).push_back(id);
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
  const std::vector<PageRun> rewritten = homes_.find_rewritten(std::move(unchanged));
  for (const PageId id : std::exchange(dirty_copies_, {})) pages_[id].habits.took_write_fault = false;

  // The interval's notices must be complete before any of them leaves.
  for (const auto& [home, batch] : batches) {
    for (const PageRun run : runs_of(batch.pages)) record({interval, run, self_, home});
  }
  for (auto& [home, batch] : batches) {
    if (batch.pages.empty()) continue;
    host_.count(Event::diff_sent, batch.pages.size());
    transmit(home, MessageKind::last_diffs, batch.carries_references ? Notices::attached : Notices::withheld,
             std::move(batch.diffs));
  }
  claim(rewritten);
}

}  // namespace cojvm::hlrc
