// A page of primitives that other nodes fetch again right after each of the home's changes, such as a stencil's
// boundary, is sent to them as each interval closes. It then stays writable at the home and readable at its readers,
// and nobody faults. Nothing shows whether they still read it, so the updates run out, and a fetch earns more.
//
// Updates count as diffs to their reader. By rule 1 they therefore arrive ahead of the notices that they make needless.

#include <bit>

#include "hlrc/page_image.hpp"
#include "hlrc/protocol.hpp"

namespace cojvm::hlrc {
namespace {

// Intervals with changes at this home, between two fetches that count as prompt.
constexpr std::uint8_t kPromptIntervals = 2;
// From the second prompt fetch in a row, each doubles the updates, from four.
constexpr std::uint8_t kMostPromptFetches = 6;
// Comparing a page so many times costs less than protecting it and taking a fault.
constexpr std::uint8_t kMostIdleIntervals = 16;

}  // namespace

void Protocol::note_reader(PageId id) {
  Subscription& subscription = pages_[id].subscription;
  const std::uint8_t age = busy_intervals_ - std::exchange(subscription.served_at, busy_intervals_);
  if (age == 0 || pages_[id].kind == PageKind::references) return;
  const bool is_prompt = age <= kPromptIntervals;
  subscription.prompt_fetches = is_prompt ? std::min<unsigned>(subscription.prompt_fetches + 1, kMostPromptFetches) : 0;
  subscription.updates_left = subscription.prompt_fetches >= 2 ? 1 << subscription.prompt_fetches : 0;
}

/// Takes the pages that stay open out of those that are dirty.
std::vector<PageId> Protocol::choose_open_pages() {
  const std::size_t most = std::min<std::size_t>(limits_.twins / 2, 2 * limits_.batch_pages);
  std::vector<PageId> chosen;
  std::erase_if(dirty_home_, [&](PageId id) {
    Page& page = pages_[id];
    if (page.subscription.updates_left == 0 || page.subscription.idle_intervals == kMostIdleIntervals ||
        page.current_at == 0 || page.frozen || pages_.protection(id) != Protection::write || chosen.size() == most) {
      page.subscription.idle_intervals = 0;
      return false;
    }
    chosen.push_back(id);
    return true;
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
    page.subscription.idle_intervals = snapshot.has_changed ? 0 : page.subscription.idle_intervals + 1;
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
    --page.subscription.updates_left;
    page.subscription.served_at = busy_intervals_ + 1;
    page.streak = 0;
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
      host_.count(Event::array_bytes_sent, write_image(snapshot->words, false, out));
    }
    transmit(reader, MessageKind::updates, true, std::move(out));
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
    if (!is_recent || pages_.home(id) != from || pages_.protection(id) != Protection::read || page.kind != kind)
      continue;
    image.store_into(words_of(id));
    page.watched = false;
    list_for_eviction(id);
    updated.push_back(id);
  }
  host_.count(Event::page_updated, updated.size());
  acquire_from(peers_[raw(from)], updated);
}

}  // namespace cojvm::hlrc
