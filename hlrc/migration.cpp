// Moving the homes of the pages that HomePolicy chooses.
//
// The old home asks all nodes to freeze the pages: each sends off its changes to them, promises neither to write nor
// to fetch them, and says so. Channels keep their order, so the old home then has every diff and has answered every
// fetch, and nothing ever needs forwarding. It tells all nodes the new homes, and gives those the bytes. That message
// counts as a diff to everyone, so by rule 1 no node hears from one that knows of the move before it knows too.

#include "hlrc/protocol.hpp"

namespace cojvm::hlrc {

void Protocol::start_move() {
  if (are_homes_pinned_ || is_moving_homes()) return;
  for (const auto [id, writer] : homes_.take_choices()) {
    // A node that collects alone relies on being the home of all references in its slice.
    COJVM_CHECK(pages_.is_home(id) && pages_[id].kind != PageKind::references, "page {} may not move", raw(id));
    pages_[id].frozen = true;
    moves_.push_back({id, raw(writer), pages_[id].in_big_array});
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
    for (const Move& move : moves) {
      if (move.to == raw(to)) write_page(move.page, out);
    }
    transmit(to, MessageKind::moved, Notices::withheld, std::move(out));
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
    }
    pages_.protect(run, Protection::read);
  }
}

void Protocol::settle_at_new_homes(NodeId from, std::span<const Move> moves, Interval interval) {
  for (const Move& move : moves) {
    Page& page = pages_[move.page];
    page.frozen = false;
    page.in_big_array = move.in_big_array != 0;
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
