// Moving the homes of the pages that HomePolicy chooses.
//
// The old home asks all nodes to freeze the pages: each sends off its changes to them, promises neither to write nor
// to fetch them, and says so. Channels keep their order, so the old home then has every diff and has answered every
// fetch, and nothing ever needs forwarding. It tells all nodes the new homes, and gives those the bytes. That message
// counts as a diff to everyone, so by rule 1 no node hears from one that knows of the move before it knows too.
//
// A page of references goes with its SplitMap and, by rule 2, with notices. All references in it count as leaving.

#include "hlrc/protocol.hpp"

namespace cojvm::hlrc {

void Protocol::seal(PageId page, SplitMap split_slots) {
  COJVM_CHECK(pages_.is_own(page) && pages_.is_home(page), "page {} is not this node's to seal", raw(page));
  pages_[page].sealed = true;
  split_maps_[page] = std::move(split_slots);
  homes_.on_sealed(page);
}

std::vector<PageId> Protocol::guest_pages() const {
  std::vector<PageId> guests;
  for (const auto& [page, map] : split_maps_) {
    if (!pages_.is_own(page)) guests.push_back(page);
  }
  return guests;
}

void Protocol::send_guests_home() {
  COJVM_CHECK(are_homes_pinned_ && !is_moving_homes(), "guests are sent home while others may come");
  std::vector<HomePolicy::Choice> choices;
  for (const PageId page : guest_pages()) choices.push_back({page, geometry_.owner_of(page)});
  begin_moves(choices);
}

// Their moves were not their writers' fault.
void Protocol::unseal_all() {
  for (const auto& [page, map] : std::exchange(split_maps_, {})) {
    COJVM_CHECK(pages_.is_own(page), "page {} has not gone home", raw(page));
    pages_[page].sealed = false;
    pages_[page].moves = 0;
  }
}

// Diffs alone would not do: a kernel or a thread that stores what was there already sends none.
void Protocol::claim(std::span<const PageRun> runs, std::uint8_t diffs) {
  std::map<NodeId, base::WireWriter> claims;
  for (const PageRun run : runs) {
    for (PageId page = run.first; page < run.end(); ++page) {
      if (pages_.is_home(page)) continue;
      const auto [message, is_new] = claims.try_emplace(pages_.home(page));
      if (is_new) message->second.put(diffs);
      message->second.put(page);
    }
  }
  for (auto& [home, pages] : claims) transmit(home, MessageKind::claims, Notices::withheld, std::move(pages));
}

void Protocol::note_claims(NodeId from, base::WireReader& in) {
  const auto diffs = in.get<std::uint8_t>();
  while (!in.rest().empty()) {
    const auto id = checked(in.get<PageId>());
    if (pages_.is_home(id) && pages_[id].kind != PageKind::unused) homes_.on_silent_write(id, from, diffs);
  }
}

void Protocol::start_move() {
  if (homes_.asks_for_seals()) host_.seals_wanted();
  if (!are_homes_pinned_ && !is_moving_homes()) begin_moves(homes_.take_choices());
}

void Protocol::begin_moves(std::span<const HomePolicy::Choice> choices) {
  for (const auto [id, writer] : choices) {
    Page& page = pages_[id];
    COJVM_CHECK(pages_.is_home(id) && page.sealed == (page.kind == PageKind::references), "page {} may not move",
                raw(id));
    page.frozen = true;
    moves_.push_back({id, raw(writer), page.in_big_array, page.extends_row});
  }
  if (moves_.empty()) return;
  for_other_nodes([&](NodeId to) {
    awaited_for_move_ |= only(to);
    base::WireWriter out;
    out.put_all<Move>(moves_);
    transmit(to, MessageKind::freeze, Notices::withheld, std::move(out));
  });
}

void Protocol::freeze(NodeId from, base::WireReader& in) {
  bool holds_changes = false;
  for (const Move& move : in.get_all<Move>()) {
    COJVM_CHECK(pages_.home(checked(move.page)) == from, "node {} moves a page that it does not have", raw(from));
    pages_[move.page].frozen = true;
    holds_changes |= pages_[move.page].dirty;
  }
  if (holds_changes) close_interval();
  transmit(from, MessageKind::frozen, Notices::withheld);
}

void Protocol::on_frozen(NodeId from) {
  COJVM_CHECK((awaited_for_move_ & only(from)) != 0, "node {} froze pages unasked", raw(from));
  awaited_for_move_ &= ~only(from);
  if (awaited_for_move_ == 0) finish_move();
}

void Protocol::finish_move() {
  const std::vector<Move> moves = std::exchange(moves_, {});
  std::vector<PageId> pages(moves.size());
  std::ranges::transform(moves, pages.begin(), &Move::page);
  evict_to_fit(pages.size());
  for (const PageRun run : runs_of(pages)) {
    make_room(2);
    pages_.protect(run, Protection::read);
  }
  close_interval();

  const Interval interval = ++time_[self_];
  for_other_nodes([&](NodeId to) {
    base::WireWriter out;
    out.put(interval).put_all<Move>(moves);
    Notices notices = Notices::withheld;
    for (const Move& move : moves) {
      if (move.to != raw(to)) continue;
      write_page(move.page, out);
      if (!pages_[move.page].sealed) continue;
      pages_[move.page].sealed = false;
      out.put_all<std::uint64_t>(split_maps_.extract(move.page).mapped());
      host_.references_leaving(move.page);
      notices = Notices::attached;
    }
    transmit(to, MessageKind::moved, notices, std::move(out));
  });
  settle_at_new_homes(self_, moves, interval);
  for (const PageId page : pages) list_for_eviction(page);
  host_.count(Event::home_moved, pages.size());
}

void Protocol::on_moved(NodeId from, base::WireReader& in) {
  const auto interval = in.get<Interval>();
  const std::vector<Move> moves = in.get_all<Move>();
  std::vector<PageId> arriving;
  for (const Move& move : moves) {
    COJVM_CHECK(pages_[checked(move.page)].frozen && move.to < geometry_.nodes, "node {} moved page {} unannounced",
                raw(from), raw(move.page));
    if (move.to == raw(self_)) arriving.push_back(move.page);
  }
  settle_at_new_homes(from, moves, interval);
  applied_[from] = interval;
  for (const PageRun run : runs_of(arriving)) {
    make_room(2);
    pages_.protect(run, Protection::none);
    for (PageId id = run.first; id < run.end(); ++id) {
      pages_[id].fetched_ahead = false;
      install_page(id, read_page(id, in));
      pages_[id].sealed = pages_[id].kind == PageKind::references;
      if (pages_[id].sealed) split_maps_[id] = in.get_all<std::uint64_t>();
    }
    pages_.protect(run, Protection::read);
  }
}

void Protocol::settle_at_new_homes(NodeId from, std::span<const Move> moves, Interval interval) {
  for (const Move& move : moves) {
    Page& page = pages_[move.page];
    page.frozen = false;
    page.in_big_array = move.in_big_array != 0;
    page.extends_row = move.extends_row != 0;
    page.moved_to = move.to + 1;
    page.current_at = 0;
    homes_.on_moved(move.page);
    updates_.cancel(move.page);
  }
  for_other_nodes([&](NodeId node) {
    if (node != from) peers_[raw(node)].diffs_due.raise(from, interval);
  });
  host_.wait_ended();
}

}  // namespace cojvm::hlrc
