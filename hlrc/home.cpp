// The protocol's work on the pages whose home is here.
//
// Pages travel as a version, a count, and for each page its id, its kind and its image.

#include "hlrc/protocol.hpp"

namespace cojvm::hlrc {

void Protocol::allocate(PageRun run, PageKind kind) {
  for (PageId page = run.first; page < run.end(); ++page) {
    pages_[page].kind = kind;
    pages_[page].in_big_array = run.count > limits_.few_pages;
    pages_[page].extends_row = page != run.first && run.count <= kMostRowPages && kind != PageKind::references;
  }
}

/// Whether freeing the page takes more than forgetting its kind.
bool Protocol::is_entangled(PageId page) const {
  return pages_[page].handed_out || pages_[page].dirty || pages_.protection(page) == Protection::read;
}

void Protocol::free(std::span<const PageRun> runs) {
  std::vector<PageId> copied;
  for (const PageRun run : runs) {
    pages_.residency().discard(run);
    for (PageId page = run.first; page < run.end(); ++page) {
      if (is_entangled(page)) copied.push_back(page);
      pages_[page].kind = PageKind::unused;
    }
  }
  if (copied.empty()) return;
  sort_without_repeats(copied);
  const std::vector<PageRun> withdrawn = runs_of(copied);
  forget(copied);
  for (const PageRun run : withdrawn) {
    make_room(2);
    pages_.protect(run, Protection::write);
  }
  for_other_nodes([&](NodeId to) {
    base::WireWriter out;
    out.put_all<PageRun>(withdrawn);
    transmit(to, MessageKind::withdraw, Notices::withheld, std::move(out));
  });
}

std::vector<PageRun> Protocol::free_unshared(std::span<const PageRun> runs) {
  std::vector<PageId> shared;
  for (const PageRun run : runs) {
    pages_.residency().discard(run);
    for (PageId page = run.first; page < run.end(); ++page) {
      if (is_entangled(page)) {
        shared.push_back(page);
      } else {
        pages_[page].kind = PageKind::unused;
      }
    }
  }
  return runs_of(shared);
}

void Protocol::reveal_home_pages(PageId page) {
  const auto never_left = [&](PageId id) { return pages_.is_own(id) && !pages_[id].handed_out; };
  const PageId slice_end = pages_.slice_around(page).end();
  PageRun run{page, 1};
  while (run.count < limits_.batch_pages && run.end() < slice_end && pages_.is_home(run.end()) &&
         pages_.protection(run.end()) == Protection::none && never_left(run.end()) == never_left(page)) {
    ++run.count;
  }
  pages_.protect(run, never_left(page) ? Protection::write : Protection::read);
}

/// Makes the pages read-only, and perhaps some between them.
void Protocol::stop_writes_at_home(std::vector<PageId>& pages) {
  // A read-only page of references is handed out without closing the interval, so it must have had its cut.
  const auto is_safe = [&](PageId id) {
    const bool holds_primitives = pages_[id].kind != PageKind::references && pages_[id].kind != PageKind::unused;
    return holds_primitives && pages_.is_home(id) && pages_.protection(id) != Protection::none;
  };
  gaps_.widen_protected(pages, is_safe);
  pages_.protect(pages, Protection::read);
}

void Protocol::serve_fetch(NodeId from, base::WireReader& in) {
  const auto touched = checked(in.get<PageId>());
  std::vector<PageId> pages = in.get_all<PageId>();
  const auto is_served = [&](PageId id) { return pages_.is_home(checked(id)) && pages_[id].kind != PageKind::unused; };
  const bool asks_for_touched = !pages.empty() && pages[0] == touched;
  COJVM_CHECK(!asks_for_touched || is_served(touched), "node {} touched address {:#x}, where there is no object",
              raw(from), geometry_.base_address + std::uint64_t{raw(touched)} * geometry_.page_bytes);
  if (asks_for_touched) peers_[raw(from)].companions.on_miss(touched);
  std::ranges::copy(choose_neighbours(from, in), std::back_inserter(pages));
  std::erase_if(pages, [&](PageId id) { return !is_served(id); });
  updates_.on_fetch(pages);
  transmit(from, MessageKind::pages, hold_references(pages) ? Notices::attached : Notices::withheld,
           hand_out(from, pages));
}

/// Of those that the reader offers to take.
std::vector<PageId> Protocol::choose_neighbours(NodeId reader, base::WireReader& in) {
  NeighbourPolicy& policy = peers_[raw(reader)].neighbours;
  const auto density = in.get<Density>();
  const bool guesses = density == Density::crowded || (density == Density::dense && policy.should_guess());
  std::vector<PageId> chosen, guessed;
  for (const PageId neighbour : in.get_all<PageId>()) {
    const bool holds_references = pages_[checked(neighbour)].kind == PageKind::references;
    if (holds_references || guesses) chosen.push_back(neighbour);
    if (!holds_references && guesses) guessed.push_back(neighbour);
  }
  policy.on_guessed(std::move(guessed));
  const auto following = in.get<PageRun>();
  for (PageId id = following.first; id < following.end() && pages_[checked(id)].extends_row; ++id) chosen.push_back(id);
  sort_without_repeats(chosen);
  return chosen;
}

/// Such pages must travel with notices.
bool Protocol::hold_references(std::span<const PageId> pages) const {
  return std::ranges::any_of(pages, [&](PageId id) { return pages_[id].kind == PageKind::references; });
}

base::WireWriter Protocol::hand_out(NodeId to, std::span<const PageId> pages) {
  make_room(2 * pages.size());
  const bool holds_references = hold_references(pages);
  std::vector<PageId> to_protect;
  for (const PageId id : pages) {
    pages_[id].handed_out |= pages_.is_own(id);
    // Unless there is a cut, a dirty page may stay writable, since its notice is still to come.
    if (pages_.protection(id) == Protection::write && (holds_references || !pages_[id].dirty)) to_protect.push_back(id);
  }
  stop_writes_at_home(to_protect);
  // In this order, every write that came before a reference in these pages has its notice.
  if (holds_references && !to_protect.empty()) close_interval();
  if (pages_.residency().is_in_use()) bring_back({pages.begin(), pages.end()});

  base::WireWriter out = start_pages(pages.size());
  for (const PageId id : pages) {
    pages_[id].twin = 0;  // The copy could catch a value that is later changed back.
    out.put(id);
    pages_[id].served_blank = !write_page(id, out);
    pages_[id].current_at |= only(to);
    if (pages_[id].kind == PageKind::references) host_.references_leaving(id);
  }
  return out;
}

base::WireWriter Protocol::start_pages(std::size_t count) const {
  VectorTime version = applied_;
  version[self_] = time_[self_];
  base::WireWriter out;
  out.reserve(count * (geometry_.page_bytes + 16) + geometry_.page_bytes);
  write_time(out, version);
  out.put<std::uint32_t>(count);
  return out;
}

/// False if the page is all zeros.
bool Protocol::write_page(PageId page, base::WireWriter& out) {
  out.put(pages_[page].kind);
  std::span<const std::uint64_t> words = words_of(page);
  if (host_.is_untouched(page)) words = {};
  const Writers writers = pages_.protection(page) == Protection::write ? Writers::possible : Writers::none;
  const std::size_t bytes = write_image(words, writers, out);
  if (pages_[page].kind != PageKind::references) host_.count(Event::array_bytes_sent, bytes);
  return bytes != 0;
}

void Protocol::apply_diffs(NodeId from, base::WireReader& in) {
  std::vector<ReferenceStore> references;
  while (!in.rest().empty()) {
    const auto id = checked(in.get<PageId>());
    if (skip_empty_diff(in)) {
      if (pages_.is_home(id)) homes_.on_claim(id, from);
      continue;
    }
    COJVM_CHECK(pages_.is_home(id), "node {} sent a diff to the wrong home", raw(from));
    Page& page = pages_[id];
    const std::size_t size_before = in.rest().size();
    const auto split_slots = [&](unsigned first, std::uint64_t slots) {
      return page.sealed ? split_maps_.at(id).at(first / 64) & slots : host_.split_slots(id, first, slots);
    };
    pages_.residency().take_back({id, 1});
    apply_diff(geometry_, id, page.kind, host_.bytes_of(id), in, split_slots, references);
    page.twin = 0;  // A thread here might restore the twin's value, which would then pass for no change.
    updates_.cancel(id);
    page.current_at &= only(from);
    homes_.on_diff(id, from, size_before - in.rest().size());
  }
  store_references(references);
}

// A thread that follows one of these references must find the rest of the batch in place.
void Protocol::store_references(const std::vector<ReferenceStore>& stores) {
  std::vector<PageId> hidden;
  for (const ReferenceStore& store : stores) {
    if (stores.size() > 1 && (hidden.empty() || hidden.back() != store.page)) hidden.push_back(store.page);
  }
  pages_.while_hidden(hidden, [&] {
    for (const ReferenceStore& store : stores) __atomic_store_n(store.slot, store.value, __ATOMIC_RELEASE);
  });
}

}  // namespace cojvm::hlrc
