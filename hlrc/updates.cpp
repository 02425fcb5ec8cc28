// The pages that UpdatePolicy chooses are sent to their readers as each interval closes. They then stay writable at
// the home and readable at the readers, and nobody faults.
//
// Updates count as diffs to their reader. By rule 1 they therefore arrive ahead of the notices that they make needless.

#include <bit>

#include "hlrc/protocol.hpp"

namespace cojvm::hlrc {

// A reader stores an update before it acquires the notices that came with it. By rule 2 it must hold no references.
bool Protocol::may_stay_open(PageId id) const {
  const Page& page = pages_[id];
  return page.kind != PageKind::references && page.current_at != 0 && !page.frozen &&
         pages_.protection(id) == Protection::write;
}

/// Takes the pages that stay open out of those that are dirty.
std::vector<PageId> Protocol::choose_open_pages() {
  std::vector<PageId> chosen;
  std::erase_if(dirty_home_, [&](PageId id) {
    const bool stays_open = updates_.should_keep_open(id, chosen.size()) && may_stay_open(id);
    stays_open ? chosen.push_back(id) : updates_.on_not_kept_open(id);
    return stays_open;
  });
  return chosen;
}

// Threads may go on writing, so one snapshot is what is compared, what is sent, and the next twin.
std::vector<Protocol::Snapshot> Protocol::take_snapshots(std::span<const PageId> pages) {
  std::vector<Snapshot> snapshots;
  for (const PageId id : pages) {
    Page& page = pages_[id];
    Snapshot& snapshot = snapshots.emplace_back(id, std::vector<std::uint64_t>(geometry_.page_bytes / 8));
    copy_words(words_of(id), snapshot.words);
    snapshot.has_changed = page.twin == 0 || std::memcmp(snapshot.words.data(), twin_of(id), geometry_.page_bytes) != 0;
    if (!snapshot.has_changed) updates_.on_unchanged(id);
  }
  return snapshots;
}

Protocol::Readers Protocol::announce_updates(std::span<const Snapshot> snapshots, Interval interval) {
  Readers readers;
  for (const Snapshot& snapshot : snapshots) {
    if (!snapshot.has_changed) continue;
    Page& page = pages_[snapshot.page];
    for (NodeSet rest = page.current_at; rest != 0; rest &= rest - 1) {
      readers[static_cast<NodeId>(std::countr_zero(rest))].push_back(&snapshot);
    }
    forecast_.on_closed(snapshot.page, interval, true);
    updates_.on_update_sent(snapshot.page);
    homes_.on_update_sent(snapshot.page);
  }
  for (const auto& [reader, wanted] : readers) {
    std::vector<PageId> pages(wanted.size());
    std::ranges::transform(wanted, pages.begin(), &Snapshot::page);
    for (const PageRun run : runs_of(pages)) record({interval, run, self_, reader});
  }
  return readers;
}

void Protocol::send_updates(const Readers& readers) {
  for (const auto& [reader, snapshots] : readers) {
    base::WireWriter out = start_pages(snapshots.size());
    for (const Snapshot* snapshot : snapshots) {
      out.put(snapshot->page).put(pages_[snapshot->page].kind);
      host_.count(Event::array_bytes_sent, write_image(snapshot->words, Writers::none, out));
    }
    transmit(reader, MessageKind::updates, Notices::attached, std::move(out));
  }
}

void Protocol::keep_open(std::span<const Snapshot> snapshots) {
  for (const Snapshot& snapshot : snapshots) {
    dirty_home_.push_back(snapshot.page);
    save_twin(snapshot.page, snapshot.words.data());
  }
  dirty_runs_ += snapshots.size();
}

// A home is never behind the notices that it sends, so those mean nothing for the pages that came with them.
void Protocol::install_updates(NodeId from, base::WireReader& in) {
  const bool is_recent = is_recent_enough(from, read_time(in));
  std::vector<PageId> updated;
  for (auto left = in.get<std::uint32_t>(); left > 0; --left) {
    const auto id = checked(in.get<PageId>());
    Page& page = pages_[id];
    const auto kind = in.get<PageKind>();
    const PageImage image = PageImage::read(in, geometry_.page_bytes);
    const bool is_clean_copy =
        pages_.home(id) == from && pages_.protection(id) == Protection::read && page.kind == kind;
    if (!is_recent || !is_clean_copy) continue;
    pages_.residency().take_back({id, 1});
    image.store_into(words_of(id));
    list_for_eviction(id);
    updated.push_back(id);
  }
  host_.count(Event::page_updated, updated.size());
  acquire_from(peers_[raw(from)], updated);
}

}  // namespace cojvm::hlrc
