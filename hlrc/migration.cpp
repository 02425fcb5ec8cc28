// The home of a page of primitives moves to its one steady writer, who then needs no twins and sends no diffs.
//
// The old home asks all nodes to freeze the pages: each sends off its changes to them, promises neither to write nor
// to fetch them, and says so. Channels keep their order, so the old home then has every diff and has answered every
// fetch, and nothing ever needs forwarding. It tells all nodes the new homes, and gives those the bytes. That message
// counts as a diff to everyone, so by rule 1 no node hears from one that knows of the move before it knows too.

#include <functional>

#include "hlrc/protocol.hpp"

namespace cojvm::hlrc {
namespace {

// Diffs in a row from one node. Each move of a page quadruples it, so that no page travels back and forth for ever.
constexpr unsigned kFirstStreak = 2;
constexpr std::uint8_t kMostCountedMoves = 3;
// A move costs three messages a node, which a lone page must first have cost in diffs.
constexpr unsigned kLoneStreak = 8;
constexpr std::size_t kWorthwhilePages = 4;
constexpr std::size_t kMostPagesPerMove = 1024;

unsigned needed_streak(const Page& page) { return kFirstStreak << 2 * page.moves; }

}  // namespace

// Whoever writes much of a stretch and reads the rest has the best claim to it, and says so with empty diffs.
void Protocol::claim_gap(PageId first, PageId end, base::WireWriter& diffs) const {
  if (raw(end) - raw(first) > kPagesPerSplit) return;
  for (PageId id = first; id < end; ++id) {
    const Page& page = pages_[id];
    if (!page.habits.was_reached || page.moves != 0 || page.kind == PageKind::references) return;
  }
  for (PageId id = first; id < end; ++id) write_empty_diff(id, diffs);
}

void Protocol::note_writer(PageId id, NodeId writer, std::size_t diff_bytes) {
  Page& page = pages_[id];
  if (page.kind == PageKind::references) return;
  if (page.last_writer != raw(writer)) page.streak = 0;
  page.last_writer = raw(writer);
  // The first to fill a blank page has as good a claim as a steady writer. A gap is only as good as its sides.
  const bool fills_blank = page.served_blank && diff_bytes >= geometry_.page_bytes / 4;
  const unsigned credit = fills_blank || diff_bytes == 0 ? kFirstStreak : 1;
  page.served_blank = false;
  page.streak = std::min(page.streak + credit, 0xffU);
  if (page.streak >= needed_streak(page)) move_candidates_.push_back(id);
}

// Short stretches of a big array stay: homes that alternate would make every change of protection a split.
void Protocol::drop_unfit_candidates() {
  const auto is_due = [&](PageId id) { return pages_.is_home(id) && pages_[id].streak >= needed_streak(pages_[id]); };
  sort_without_repeats(move_candidates_);
  std::erase_if(move_candidates_, std::not_fn(is_due));
  std::vector<PageId> fit;
  for (auto first = move_candidates_.begin(); first != move_candidates_.end();) {
    const auto writer = static_cast<NodeId>(pages_[*first].last_writer);
    auto end = first + 1;
    while (end != move_candidates_.end() && *end == end[-1] + 1 && pages_[*end].last_writer == raw(writer)) ++end;
    const bool joins_its_kind = pages_.home(PageId{std::max(raw(*first), 1U) - 1}) == writer;
    if (!pages_[*first].in_big_array || end - first >= limits_.few_pages / 2 || joins_its_kind)
      fit.insert(fit.end(), first, end);
    first = end;
  }
  move_candidates_ = std::move(fit);
}

void Protocol::start_move() {
  if (move_candidates_.empty() || !moves_allowed_ || is_moving_homes()) return;
  drop_unfit_candidates();
  if (move_candidates_.size() < kWorthwhilePages &&
      std::ranges::none_of(move_candidates_, [&](PageId id) { return pages_[id].streak >= kLoneStreak; })) {
    return;
  }
  const std::size_t count = std::min({move_candidates_.size(), kMostPagesPerMove, limits_.cached_pages / 2});
  for (const PageId id : std::span(move_candidates_).first(count)) {
    pages_[id].frozen = true;
    moves_.push_back({id, pages_[id].last_writer, pages_[id].in_big_array});
  }
  move_candidates_.erase(move_candidates_.begin(), move_candidates_.begin() + count);
  for_other_nodes([&](NodeId to) {
    awaited_for_move_ |= only(to);
    base::WireWriter out;
    out.put_all<Move>(moves_);
    transmit(to, MessageKind::freeze, false, std::move(out));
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
  transmit(from, MessageKind::frozen, false);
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
    transmit(to, MessageKind::moved, false, std::move(out));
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
      read_page(id, true, in);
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
    page.moves = std::min<std::uint8_t>(page.moves + 1, kMostCountedMoves);
    page.streak = 0;
    page.current_at = 0;
    page.subscription = {};
  }
  for_other_nodes([&](NodeId node) {
    if (node != from) peers_[raw(node)].diffs_due.raise(from, interval);
  });
  host_.wait_ended();
}

}  // namespace cojvm::hlrc
