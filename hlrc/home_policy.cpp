#include "hlrc/home_policy.hpp"

#include <utility>

#include "hlrc/gap_policy.hpp"

namespace cojvm::hlrc {
namespace {

// Sealing takes a collection, and the holes in the page are lost meanwhile.
constexpr unsigned kFirstStreakOfReferences = 3;
constexpr std::uint8_t kMostCountedMoves = 3;
// A move costs three messages a node, which a lone page must first have cost in diffs.
constexpr unsigned kLoneStreak = 8;
constexpr std::size_t kWorthwhilePages = 4;
constexpr unsigned kFaultsInRewrite = 2;
constexpr std::size_t kMostPagesPerMove = 1024;

unsigned needed_streak(const Page& page) {
  return (page.kind == PageKind::references ? kFirstStreakOfReferences : HomePolicy::kFirstStreak) << 2 * page.moves;
}

}  // namespace

// A node that writes much of a stretch and reads the rest has the best claim to all of it. If the gaps stayed behind,
// the homes would alternate.
bool HomePolicy::should_claim(PageRun gap) const {
  if (gap.count > kPagesPerSplit) return false;
  for (PageId id = gap.first; id < gap.end(); ++id) {
    const Page& page = pages_[id];
    if (!page.habits.was_reached || page.moves != 0 || page.kind == PageKind::references) return false;
  }
  return true;
}

// Most of the pages were opened on a guess, so a stretch counts only if several of them took a fault.
std::vector<PageRun> HomePolicy::find_rewritten(std::vector<PageId> unchanged) {
  std::erase_if(unchanged, [&](PageId id) { return pages_[id].kind == PageKind::references; });
  std::ranges::sort(unchanged);
  std::vector<PageRun> rewritten;
  for (const PageRun run : runs_of(unchanged)) {
    unsigned faults = 0;
    for (PageId id = run.first; id < run.end(); ++id) faults += pages_[id].habits.took_write_fault;
    if (faults < kFaultsInRewrite || run.count < kWorthwhilePages) continue;
    for (PageId id = run.first; id < run.end(); ++id) pages_[id].habits.was_rewritten = true;
    rewritten.push_back(run);
  }
  return rewritten;
}

// The first to fill a blank page has as good a claim as a steady writer.
void HomePolicy::on_diff(PageId id, NodeId writer, std::size_t diff_bytes) {
  if (pages_[id].kind == PageKind::references)
    return credit(id, writer, diff_bytes >= limits_.least_claiming_bytes ? 1 : 0);
  const bool fills_blank = pages_[id].served_blank && diff_bytes >= page_bytes_ / 4;
  credit(id, writer, fills_blank ? kFirstStreak : 1);
}

// A claim makes its page due at once. That moves nothing too early: a gap is too short to move by itself, and so has
// to wait until the written pages beside it are due as well.
void HomePolicy::on_claim(PageId id, NodeId writer) {
  const PageKind kind = pages_[id].kind;
  if (pages_[id].in_big_array && kind != PageKind::unused && kind != PageKind::references)
    credit(id, writer, kFirstStreak);
}

// The owner's writes do not count against the first move of numbers: it may only be preparing the data for each round.
void HomePolicy::on_own_change(PageId id) {
  if (pages_[id].moves != 0 || pages_[id].kind == PageKind::references) pages_[id].streak = 0;
}

void HomePolicy::on_moved(PageId id) {
  pages_[id].moves = std::min<std::uint8_t>(pages_[id].moves + 1, kMostCountedMoves);
  pages_[id].streak = 0;
}

void HomePolicy::credit(PageId id, NodeId writer, unsigned diffs) {
  Page& page = pages_[id];
  if (page.last_writer != raw(writer)) page.streak = 0;
  page.last_writer = raw(writer);
  page.served_blank = false;
  page.streak = std::min(page.streak + diffs, 0xffU);
  if (page.streak < needed_streak(page)) return;
  if (page.kind == PageKind::references && !page.sealed) {
    // The owner must keep its copy: that has the headers of the objects that reach into the next page.
    if (limits_.cached_pages == Limits().cached_pages) unsealed_.insert(id);
  } else {
    candidates_.push_back(id);
  }
}

bool HomePolicy::is_due(PageId id) const {
  return pages_.is_home(id) && pages_[id].streak >= needed_streak(pages_[id]);
}

bool HomePolicy::asks_for_seals() {
  if (has_asked_for_seals_ || unsealed_.size() < limits_.few_pages / 2) return false;
  std::erase_if(unsealed_, [&](PageId id) { return !is_due(id); });
  return has_asked_for_seals_ = unsealed_.size() >= limits_.few_pages / 2;
}

std::vector<PageId> HomePolicy::take_pages_to_seal() {
  has_asked_for_seals_ = false;
  std::vector<PageId> pages;
  for (const PageId id : std::exchange(unsealed_, {})) {
    if (is_due(id) && pages_[id].kind == PageKind::references && !pages_[id].sealed) pages.push_back(id);
  }
  return pages;
}

// Short stretches of a big array stay: homes that alternate would make every change of protection a split.
void HomePolicy::drop_unfit_candidates() {
  sort_without_repeats(candidates_);
  std::erase_if(candidates_, [&](PageId id) {
    return !is_due(id) || (pages_[id].kind == PageKind::references && !pages_[id].sealed);
  });
  std::vector<PageId> fit;
  for (auto first = candidates_.begin(); first != candidates_.end();) {
    const auto writer = static_cast<NodeId>(pages_[*first].last_writer);
    auto end = first + 1;
    while (end != candidates_.end() && *end == end[-1] + 1 && pages_[*end].last_writer == raw(writer)) ++end;
    const bool is_long = end - first >= limits_.few_pages / 2;
    const PageId page_before{std::max(raw(*first), 1U) - 1};
    const bool extends_writers_stretch = pages_.home(page_before) == writer;
    if (!pages_[*first].in_big_array || is_long || extends_writers_stretch) fit.insert(fit.end(), first, end);
    first = end;
  }
  candidates_ = std::move(fit);
}

std::vector<HomePolicy::Choice> HomePolicy::take_choices() {
  if (candidates_.empty()) return {};
  drop_unfit_candidates();
  const auto pays_alone = [&](PageId id) { return pages_[id].streak >= kLoneStreak; };
  if (candidates_.size() < kWorthwhilePages && std::ranges::none_of(candidates_, pays_alone)) return {};

  // Each writer gets some, so that they all take theirs in at once.
  std::vector<Choice> choices;
  std::array<std::size_t, kMaxNodes> counts{};
  std::erase_if(candidates_, [&](PageId id) {
    const unsigned writer = pages_[id].last_writer;
    if (choices.size() == limits_.cached_pages / 2 || counts[writer]++ >= kMostPagesPerMove) return false;
    choices.push_back({id, static_cast<NodeId>(writer)});
    return true;
  });
  return choices;
}

}  // namespace cojvm::hlrc
