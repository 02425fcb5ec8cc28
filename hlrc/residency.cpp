#include "hlrc/residency.hpp"

#include <utility>

namespace cojvm::hlrc {
namespace {

/// Bringing back a few pages costs no more than one.
constexpr std::uint32_t kLeastPagesPerRead = 4;
constexpr std::uint32_t kMostPagesPerFault = 512;
constexpr std::uint32_t kStreamGrowth = 4;
/// A stream may skip so many pages, as one over the headers of rows does.
constexpr std::uint32_t kLongestSkip = 16;

std::uint8_t bit_of(DeviceId device) { return 1U << raw(device); }
std::uint8_t as_holder(DeviceId device) { return raw(device) + 1; }

/// Visits the longest stretches of pages that pass the test. The visitor may change the pages that it is given.
void for_stretches(PageRun run, const auto& passes, const auto& visit) {
  for (PageId page = run.first; page < run.end();) {
    PageRun stretch{page, 0};
    while (stretch.end() < run.end() && passes(stretch.end())) ++stretch.count;
    if (stretch.count != 0) visit(stretch);
    page = stretch.end() + 1;
  }
}

/// What the bytes of most pages are expected to have under a mask.
struct Usual {
  std::uint8_t mask;
  std::uint8_t bits;

  bool fits(std::uint8_t byte) const { return (byte & mask) == bits; }
  bool fits_all(const std::array<std::uint64_t, 4>& words) const {
    constexpr std::uint64_t kEachByte = 0x0101'0101'0101'0101;
    std::uint64_t differences = 0;
    for (const std::uint64_t word : words) differences |= word ^ bits * kEachByte;
    return (differences & mask * kEachByte) == 0;
  }
};

/// Visits the longest stretches of pages whose bytes are not as usual. Each launch asks this of all its pages.
void for_exceptions(PageRun run, const std::uint8_t* bytes, Usual usual, const auto& visit) {
  const std::size_t end = raw(run.end());
  for (std::size_t page = raw(run.first); page < end;) {
    for (std::array<std::uint64_t, 4> words{}; end - page >= sizeof(words); page += sizeof(words)) {
      std::memcpy(words.data(), bytes + page, sizeof(words));
      if (!usual.fits_all(words)) break;
    }
    while (page < end && usual.fits(bytes[page])) ++page;
    const std::size_t first = page;
    while (page < end && !usual.fits(bytes[page])) ++page;
    if (page != first) visit(PageRun{static_cast<PageId>(first), static_cast<std::uint32_t>(page - first)});
  }
}

/// Each of the parts lies within one of the runs.
std::vector<PageRun> without(std::span<const PageRun> runs, std::span<const PageRun> parts) {
  std::vector<PageRun> rest;
  const auto add = [&](PageId first, PageId end) {
    if (first != end) rest.push_back({first, raw(end) - raw(first)});
  };
  auto part = parts.begin();
  for (const PageRun run : runs) {
    PageId next = run.first;
    for (; part != parts.end() && part->first < run.end(); ++part) add(std::exchange(next, part->end()), part->first);
    add(next, run.end());
  }
  return rest;
}

}  // namespace

Residency::Residency(const Geometry& geometry, std::size_t most_boundaries, Memory& memory)
    : page_count_(geometry.page_count()),
      page_bytes_(geometry.page_bytes),
      most_boundaries_(most_boundaries),
      memory_(memory),
      copies_(page_count_),
      holder_(page_count_),
      watched_since_(page_count_) {}

std::size_t Residency::boundaries_around(PageRun run) const {
  const std::uint32_t last = std::min(raw(run.end()), page_count_ - 1);
  std::size_t count = 0;
  for (std::uint32_t page = std::max(raw(run.first), 1U); page <= last; ++page) {
    count += limit(PageId{page}) != limit(PageId{page - 1});
  }
  return count;
}

void Residency::change(PageRun run, const auto& edit) {
  is_in_use_ = true;
  boundaries_ -= boundaries_around(run);
  bool has_limit_changed = false;
  for (PageId page = run.first; page < run.end(); ++page) {
    const Protection before = limit(page);
    edit(raw(page));
    has_limit_changed |= limit(page) != before;
  }
  boundaries_ += boundaries_around(run);
  if (has_limit_changed) show(run);
}

void Residency::show(PageRun run) {
  const auto view_of = [&](PageId page) { return std::min(memory_.allowed(page), limit(page)); };
  for (PageRun part{run.first, 0}; part.first < run.end(); part = {part.end(), 0}) {
    const Protection view = view_of(part.first);
    while (part.end() < run.end() && view_of(part.end()) == view) ++part.count;
    memory_.set_view(part, view);
  }
}

bool Residency::has_room_for(PageRun run, Protection wanted) const {
  const auto joins = [&](std::uint32_t page) { return page < page_count_ && limit(PageId{page}) == wanted; };
  return boundaries_ < most_boundaries_ || joins(raw(run.first) - 1) || joins(raw(run.end()));
}

PageRun Residency::widened_if_crowded(PageRun run) const {
  if (boundaries_ < most_boundaries_) return run;
  std::uint32_t first = raw(run.first);
  std::uint32_t end = raw(run.end());
  while (first > 0 && limit(PageId{first - 1}) == limit(run.first)) --first;
  while (end < page_count_ && limit(PageId{end}) == limit(PageId{raw(run.end()) - 1})) ++end;
  return {PageId{first}, end - first};
}

std::vector<PageRun> Residency::not_newest_on(DeviceId device, std::span<const PageRun> runs) const {
  std::vector<PageRun> found;
  for (const PageRun run : runs)
    for_exceptions(run, holder_.data(), {0xff, as_holder(device)}, [&](PageRun stretch) { found.push_back(stretch); });
  return found;
}

std::vector<PageRun> Residency::lacking(DeviceId device, std::span<const PageRun> runs) const {
  std::vector<PageRun> found;
  for (const PageRun run : runs)
    for_exceptions(run, copies_.data(), {bit_of(device), bit_of(device)},
                   [&](PageRun stretch) { found.push_back(stretch); });
  return found;
}

std::vector<PageRun> Residency::copy(DeviceId device, PageRun run) {
  std::vector<PageRun> missing = lacking(device, {&run, 1});
  bring_back(missing);
  const auto is_readable = [&](PageId page) { return memory_.allowed(page) != Protection::none; };
  for (const PageRun part : missing) {
    for_stretches(part, is_readable, [&](PageRun stretch) {
      if (has_room_for(stretch, Protection::read)) change(stretch, [&](auto page) { copies_[page] |= bit_of(device); });
    });
  }
  return missing;
}

// A page whose copy has been dropped since its upload still has all that happened before the launch.
void Residency::begin_writing(Writing& writing, std::span<const PageRun> runs) {
  const std::uint8_t holder = as_holder(writing.device);
  const auto may_gain = [&](PageId page) {
    return holder_[raw(page)] == kNobody && (copies_[raw(page)] & bit_of(writing.device)) != 0 &&
           memory_.is_at_home(page) && memory_.allowed(page) == Protection::write;
  };
  const auto gain = [&](PageRun stretch) {
    if (!has_room_for(stretch, Protection::none)) return;
    writing.gained.push_back(stretch);
    change(stretch, [&](auto page) {
      copies_[page] = bit_of(writing.device);
      holder_[page] = holder;
    });
  };
  for (const PageRun run : not_newest_on(writing.device, runs)) for_stretches(run, may_gain, gain);
  writing.borrowed = not_newest_on(writing.device, runs);
  writing.kept = without(runs, writing.borrowed);
  writings_.push_back(&writing);
  for (const PageRun run : writing.borrowed) take_back(run);
}

void Residency::end_writing(Writing& writing) { std::erase(writings_, &writing); }

bool Residency::cancel_writing(Writing& writing) {
  end_writing(writing);
  const auto is_kept = [&](PageId page) { return holder_[raw(page)] == as_holder(writing.device); };
  std::size_t earlier_results = 0;
  for (const PageRun run : writing.kept) earlier_results += run.count;
  for (const PageRun run : writing.gained) {
    earlier_results -= run.count;
    for_stretches(run, is_kept, [&](PageRun stretch) { clear(stretch); });
  }
  return earlier_results == 0 && writing.snapshots.empty();
}

Residency::Stamp Residency::watch(std::span<const PageRun> runs, Stamp since, std::vector<PageId>& changed) {
  ++now_;
  const auto may_begin = [&](PageId page) {
    return watched_since_[raw(page)] == 0 && memory_.allowed(page) != Protection::none;
  };
  for (const PageRun run : runs) {
    const std::size_t changed_before = changed.size();
    for (PageId page = run.first; page < run.end(); ++page) {
      if (watched_since_[raw(page)] == 0 || watched_since_[raw(page)] > since) changed.push_back(page);
    }
    if (changed.size() == changed_before) continue;
    for_stretches(run, may_begin, [&](PageRun stretch) {
      if (has_room_for(stretch, Protection::read)) change(stretch, [&](auto page) { watched_since_[page] = now_; });
    });
  }
  return now_;
}

void Residency::set_trap(PageRun run) {
  const auto is_free = [&](PageId page) { return limit(page) == Protection::write; };
  for_stretches(run, is_free, [&](PageRun stretch) {
    if (has_room_for(stretch, Protection::none)) change(stretch, [&](auto page) { holder_[page] = kTrap; });
  });
}

PageRun Residency::continue_stream(Streams& streams, PageId page, std::uint32_t least_pages) {
  const auto leads_here = [&](const Stream& one) { return one.pages != 0 && raw(page) - raw(one.end) < kLongestSkip; };
  auto* stream = std::ranges::find_if(streams.recent, leads_here);
  if (stream != streams.recent.end()) {
    stream->pages = std::min(stream->pages * kStreamGrowth, kMostPagesPerFault);
  } else {
    stream = &streams.recent[streams.oldest++ % streams.recent.size()];
    stream->pages = least_pages;
  }
  PageRun run{page, 1};
  while (run.count < stream->pages && raw(run.end()) < page_count_ && limit(run.end()) == limit(page)) ++run.count;
  *stream = {run.end(), run.count};
  return run;
}

// A fault on a readable page counts as a write.
bool Residency::on_fault(PageId page) {
  if (limit(page) == Protection::write) return false;
  if (limit(page) == Protection::none) {
    const PageRun run = continue_stream(reads_, page, kLeastPagesPerRead);
    bring_back({&run, 1});
    return true;
  }
  take_back(continue_stream(writes_, page, 1));
  return memory_.allowed(page) == Protection::write;
}

void Residency::bring_back(std::span<const PageRun> runs) {
  if (!is_in_use_) return;
  std::array<std::vector<PageId>, kMaxDevices> by_device;
  const auto is_held = [&](PageId page) { return holder_[raw(page)] != kNobody; };
  const auto is_trap = [&](PageId page) { return holder_[raw(page)] == kTrap; };
  for (const PageRun run : runs) {
    for_exceptions(run, holder_.data(), {0xff, kNobody}, [&](PageRun stretch) {
      stretch = widened_if_crowded(stretch);
      for_stretches(stretch, is_trap,
                    [&](PageRun traps) { change(traps, [&](auto page) { holder_[page] = kNobody; }); });
      for (PageId page = stretch.first; page < stretch.end(); ++page) {
        if (is_held(page)) by_device[holder_[raw(page)] - 1].push_back(page);
      }
    });
  }
  for (std::uint8_t number = 0; number < kMaxDevices; ++number) {
    if (by_device[number].empty()) continue;
    const DeviceId device{number};
    sort_without_repeats(by_device[number]);
    devices_->download(device, runs_of(by_device[number]),
                       [&](PageRun pages, const std::uint8_t* bytes) { arrive(device, pages, bytes); });
  }
}

void Residency::arrive(DeviceId device, PageRun pages, const std::uint8_t* bytes) {
  std::vector<bool> is_being_written(pages.count);
  for (Writing* writing : writings_) {
    if (writing->device != device) continue;
    auto run = std::ranges::upper_bound(writing->kept, pages.first, {}, &PageRun::end);
    for (; run != writing->kept.end() && run->first < pages.end(); ++run) {
      for (PageId page = std::max(run->first, pages.first); page < std::min(run->end(), pages.end()); ++page) {
        const std::size_t index = raw(page) - raw(pages.first);
        is_being_written[index] = true;
        writing->snapshots.push_back({page, {bytes + index * page_bytes_, bytes + (index + 1) * page_bytes_}});
      }
    }
  }
  memory_.store(pages, bytes);
  change(pages, [&](auto page) {
    holder_[page] = kNobody;
    if (is_being_written[page - raw(pages.first)]) copies_[page] = 0;
  });
}

void Residency::clear(PageRun run) {
  change(run, [&](auto page) {
    copies_[page] = 0;
    holder_[page] = kNobody;
    watched_since_[page] = 0;
  });
}

void Residency::take_back(PageRun run) {
  if (!is_in_use_) return;
  const auto is_limited = [&](PageId page) { return limit(page) != Protection::write; };
  for_stretches(run, is_limited, [&](PageRun stretch) {
    stretch = widened_if_crowded(stretch);
    bring_back({&stretch, 1});
    clear(stretch);
  });
}

void Residency::discard(PageRun run) {
  if (!is_in_use_) return;
  const auto is_limited = [&](PageId page) { return limit(page) != Protection::write; };
  for_stretches(run, is_limited, [&](PageRun stretch) {
    const PageRun wider = widened_if_crowded(stretch);
    clear(stretch);
    if (wider.count != stretch.count) take_back(wider);
  });
}

const char* Residency::find_flaw(PageId page) const {
  if (limit(page) == Protection::write) return nullptr;
  if (memory_.allowed(page) == Protection::none) return "is on a device or watched, but invalid";
  const std::uint8_t holder = holder_[raw(page)];
  if (holder == kNobody || holder == kTrap) return nullptr;
  if (copies_[raw(page)] != bit_of(static_cast<DeviceId>(holder - 1))) return "is newest on one device, and on another";
  if (!memory_.is_at_home(page)) return "is newest on a device away from its home";
  return memory_.allowed(page) != Protection::write ? "is newest on a device, but not writable" : nullptr;
}

}  // namespace cojvm::hlrc
