#include "hlrc/forecast.hpp"

#include <utility>

#include "hlrc/gap_policy.hpp"

namespace cojvm::hlrc {
namespace {

constexpr std::uint8_t kTrustedUses = 2;
constexpr std::uint8_t kUsesUntilDoubt = 64;
// A stream overshoots its end by at most this part of its length.
constexpr std::uint32_t kStreamDivisor = 3;
// The search for pages of the same phase gives up after so many others.
constexpr std::uint32_t kLongestGap = 256;
constexpr std::uint32_t kNearPages = 16;
constexpr std::uint32_t kFarPages = 64;
constexpr std::uint32_t kUsedInDenseGroup = 2;
// From these parts of all mappings on, faults take whole groups. Opening one needs no message, so that comes first.
constexpr std::size_t kCrowdedForWrites = 4;
constexpr std::size_t kCrowdedForReads = 2;

constexpr std::size_t kListedPerPhase = 512;

constexpr std::uint8_t next_use(std::uint8_t uses) { return uses % kUsesUntilDoubt + 1; }
constexpr std::uint16_t phase_of(std::uint64_t count) { return count % 0xffff + 1; }

}  // namespace

// A run leaves its stream's length on the page after it, so that any number of streams can grow side by side.
template <typename Fits>
PageRun Forecast::stream_from(PageId first, std::uint16_t Habits::* length, Protection opened, Fits fits) {
  std::uint32_t so_far = std::exchange(pages_[first].habits.*length, 0);
  if (so_far != 0 && pages_.protection(PageId{raw(first) - 1}) < opened) so_far = 0;
  const std::uint32_t wanted = std::min(so_far / kStreamDivisor, batch_pages_);
  const PageId slice_end = pages_.slice_around(first).end();
  PageRun run{first, 1};
  while (run.count < wanted && run.end() < slice_end && fits(run.end())) ++run.count;
  for (PageId page = first; page < run.end(); ++page) pages_[page].habits.was_reached |= opened == Protection::read;
  if (run.end() < slice_end) {
    pages_[run.end()].habits.*length = std::min(so_far + run.count, kStreamDivisor * batch_pages_);
  }
  return run;
}

template <typename Belongs>
void Forecast::gather_around(PageRun start, std::size_t most, std::vector<PageId>& found, Belongs belongs) const {
  const PageRun slice = pages_.slice_around(start.first);
  const auto walk = [&](std::uint32_t index, int step) {
    for (std::uint32_t gap = 0; gap < kLongestGap && found.size() < most && slice.contains(PageId{index});
         index += step) {
      gap = belongs(PageId{index}) ? 0 : gap + 1;
      if (gap == 0) found.push_back(PageId{index});
    }
  };
  walk(raw(start.end()), 1);
  walk(raw(start.first) - 1, -1);
}

bool Forecast::is_fetchable(PageId page) const {
  const Page& state = pages_[page];
  return pages_.protection(page) == Protection::none && !state.fetching && !state.fetched_ahead && !state.frozen &&
         !pages_.is_home(page);
}

ReadPlan Forecast::plan_group_fetch(PageId page) const {
  ReadPlan plan{.home = pages_.home(page), .stream = {page, 1}, .density = Density::crowded};
  const PageRun group = aligned_group(page, batch_pages_);
  for (PageId other = group.first; other < group.end(); ++other) {
    if (other != page && is_fetchable(other, plan.home)) plan.neighbours.push_back(other);
  }
  return plan;
}

std::vector<ReadPlan> Forecast::plan_fetches(PageId page) {
  // A bounded cache would only evict the group again.
  if (!has_bounded_cache_ && pages_.boundaries() > most_boundaries_ / kCrowdedForReads) return {plan_group_fetch(page)};
  const NodeId home = pages_.home(page);
  ReadPlan first{home, stream_from(page, &Habits::read_stream, Protection::read,
                                   [&](PageId next) { return is_fetchable(next, home); })};
  if (pages_[page].habits.uses == 0) {
    add_unseen_neighbours(first);
    add_following(first);
    return {first};
  }
  const std::vector<PageId> companions = companions_of(first.stream);
  const std::size_t trusted = std::ranges::count_if(companions, [&](PageId other) { return is_trusted(other); });
  first.is_trusted = is_trusted(page) && trusted >= companions.size() * 3 / 4;
  first.uses = next_use(pages_[page].habits.uses);
  if (companions.empty() && !is_trusted(page)) add_following(first);

  std::vector<ReadPlan> plans{first};
  for (const PageId companion : companions) {
    const auto has_room = [&](const ReadPlan& plan) {
      return plan.home == pages_.home(companion) && plan.stream.count + plan.companions.size() < batch_pages_;
    };
    auto plan = std::ranges::find_if(plans, has_room);
    if (plan == plans.end()) {
      plan = plans.insert(
          plan,
          {.home = pages_.home(companion), .stream = {page, 0}, .is_trusted = first.is_trusted, .uses = first.uses});
    }
    plan->companions.push_back(companion);
  }
  return plans;
}

// A large phase is taken by address, which keeps the changes of protection few. A small one may be far-flung.
std::vector<PageId> Forecast::companions_of(PageRun stream) const {
  const std::uint16_t phase = pages_[stream.first].habits.read_phase;
  const auto belongs = [&](PageId other) {
    const Habits& its = pages_[other].habits;
    return its.uses != 0 && its.read_phase == phase && is_fetchable(other) && !stream.contains(other);
  };
  const std::size_t most = (is_trusted(stream.first) ? most_in_flight_ : batch_pages_) - stream.count;
  const std::vector<PageId>& members = read_in_phase_[phase % read_in_phase_.size()];
  const auto position = std::ranges::find(members, stream.first);
  std::vector<PageId> found;
  if (members.size() == kListedPerPhase || position == members.end()) {
    gather_around(stream, most, found, belongs);
    return found;
  }
  std::copy_if(position, members.end(), std::back_inserter(found), belongs);
  std::copy_if(members.begin(), position, std::back_inserter(found), belongs);
  found.resize(std::min(found.size(), most));
  sort_without_repeats(found);
  return found;
}

// Only gaps shorter than the run before them, so most of what travels is wanted.
void Forecast::add_fillers(ReadPlan& plan) const {
  std::vector<PageId> wanted = plan.companions;
  for (PageId page = plan.stream.first; page < plan.stream.end(); ++page) wanted.push_back(page);
  std::ranges::sort(wanted);
  const std::vector<PageRun> runs = runs_of(wanted);
  for (std::size_t index = 1; index < runs.size(); ++index) {
    const PageRun before = runs[index - 1];
    if (raw(runs[index].first) - raw(before.end()) >= std::min(before.count, kPagesPerSplit)) continue;
    for (PageId page = before.end(); page < runs[index].first; ++page) {
      if (is_fetchable(page, plan.home)) plan.fillers.push_back(page);
    }
  }
}

PageRun Forecast::aligned_group(PageId page, std::uint32_t size) const {
  const PageRun slice = pages_.slice_around(page);
  const PageId first = std::max(PageId{raw(page) / size * size}, slice.first);
  return {first, std::min(size, raw(slice.end()) - raw(first))};
}

// Of the aligned groups around the page, the wider is taken once a quarter of it is in use.
Forecast::Group Forecast::group_around(PageId page, Protection in_use) const {
  const auto used_in = [&](PageRun group) {
    std::uint32_t used = 0;
    for (PageId other = group.first; other < group.end(); ++other) used += pages_.protection(other) >= in_use;
    return used;
  };
  if (const PageRun far = aligned_group(page, kFarPages); used_in(far) >= kFarPages / 4) return {far, true};
  const PageRun near = aligned_group(page, std::min(kNearPages, batch_pages_));
  return {near, used_in(near) >= kUsedInDenseGroup};
}

void Forecast::add_unseen_neighbours(ReadPlan& plan) const {
  const Group group = group_around(plan.stream.first, Protection::read);
  plan.density = group.is_dense ? Density::dense : Density::sparse;
  for (PageId page = group.pages.first; page < group.pages.end(); ++page) {
    if (plan.stream.count + plan.neighbours.size() < batch_pages_ && !plan.stream.contains(page) &&
        !pages_[page].has_bytes && is_fetchable(page, plan.home)) {
      plan.neighbours.push_back(page);
    }
  }
}

void Forecast::add_following(ReadPlan& plan) const {
  const PageId slice_end = pages_.slice_around(plan.stream.first).end();
  const std::size_t most =
      std::min<std::size_t>(kMostRowPages, batch_pages_ - plan.stream.count - plan.neighbours.size());
  PageRun& run = plan.following = {plan.stream.end(), 0};
  while (run.count < most && run.end() < slice_end && is_fetchable(run.end(), plan.home)) ++run.count;
}

PageRun Forecast::plan_reveal(PageId page) {
  return stream_from(page, &Habits::read_stream, Protection::read,
                     [&](PageId next) { return pages_[next].fetched_ahead; });
}

std::vector<PageId> Forecast::plan_group_write(PageId page) const {
  std::vector<PageId> pages{page};
  const PageRun group = aligned_group(page, batch_pages_);
  for (PageId other = group.first; other < group.end(); ++other) {
    if (other != page && is_openable(other)) pages.push_back(other);
  }
  return pages;
}

std::vector<PageId> Forecast::plan_writes(PageId page) {
  if (pages_.boundaries() > most_boundaries_ / kCrowdedForWrites) return plan_group_write(page);
  const PageRun stream =
      stream_from(page, &Habits::write_stream, Protection::write, [&](PageId next) { return is_openable(next); });
  std::vector<PageId> pages;
  for (PageId next = stream.first; next < stream.end(); ++next) pages.push_back(next);
  if (const std::uint16_t phase = pages_[page].habits.write_phase; phase != 0) {
    gather_around(stream, batch_pages_, pages,
                  [&](PageId other) { return pages_[other].habits.write_phase == phase && is_openable(other); });
  } else if (const Group group = group_around(page, Protection::write); group.is_dense) {
    for (PageId other = group.pages.first; other < group.pages.end() && pages.size() < batch_pages_; ++other) {
      if (pages_[other].habits.write_phase == 0 && is_openable(other) && !stream.contains(other))
        pages.push_back(other);
    }
  }
  return pages;
}

bool Forecast::is_openable(PageId page) const {
  return pages_.protection(page) == Protection::read && !pages_[page].frozen &&
         pages_.residency().limit(page) == Protection::write;
}

bool Forecast::is_trusted(PageId page) const { return pages_[page].habits.uses >= kTrustedUses; }

void Forecast::on_readable(PageId page) {
  pages_[page].habits.uses = next_use(pages_[page].habits.uses);
  join_read_phase(page);
}

// The whole group then comes into doubt at once.
void Forecast::on_fetched_with(PageId page, const ReadPlan& plan) {
  pages_[page].habits.uses = plan.uses;
  join_read_phase(page);
}

void Forecast::join_read_phase(PageId page) {
  pages_[page].habits.read_phase = read_phase_;
  std::vector<PageId>& members = read_in_phase_[read_phase_ % read_in_phase_.size()];
  if (members.size() < kListedPerPhase) members.push_back(page);
}

void Forecast::on_outdated(PageId page) {
  Page& state = pages_[page];
  if (state.fetched_ahead) state.habits.uses = 0;
  state.habits.read_stream = 0;
}

// A page that was opened in vain keeps its old phase, which parts it from those that changed. It may only have been
// closed too early, with many others like it.
void Forecast::on_closed(PageId page, Interval interval, bool changed) {
  Habits& habits = pages_[page].habits;
  habits.was_written = changed;
  if (changed) habits.write_phase = phase_of(interval);
}

void Forecast::next_read_phase() {
  if (read_in_phase_[read_phase_ % read_in_phase_.size()].empty()) return;
  read_phase_ = phase_of(read_phase_);
  read_in_phase_[read_phase_ % read_in_phase_.size()] = {};
}

}  // namespace cojvm::hlrc
