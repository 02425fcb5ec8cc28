#include "heap/space.hpp"

#include <bit>
#include <cstring>

namespace cojvm::heap {
namespace {

using dsm::AddressRange;
using dsm::kPageBytes;

constexpr std::size_t kChunkBytes = 2 * kLargeObjectBytes;
constexpr std::size_t kMinHoleBytes = 256;
// From this size on, fresh pages are better than clearing old ones: the program may never touch most of them.
constexpr std::size_t kRemapBytes = std::size_t{32} << 20;

constexpr std::uintptr_t page_floor(std::uintptr_t address) { return address & ~(kPageBytes - 1); }
constexpr std::uintptr_t page_ceiling(std::uintptr_t address) { return page_floor(address + kPageBytes - 1); }

void clear(AddressRange range) {
  if (range.size() != 0) std::memset(reinterpret_cast<void*>(range.begin), 0, range.size());
}

hlrc::PageKind page_kind(Content content) {
  constexpr hlrc::PageKind kKinds[] = {hlrc::PageKind::bytes1, hlrc::PageKind::bytes2, hlrc::PageKind::bytes4,
                                       hlrc::PageKind::bytes8, hlrc::PageKind::references};
  return kKinds[raw(content)];
}

}  // namespace

Space::Space(dsm::Node& node)
    : node_(node),
      slice_(node.own_slice()),
      granules_(slice_.size() / kGranuleBytes),
      granule_table_(reinterpret_cast<std::uintptr_t>(granules_.data()) - slice_.begin / kGranuleBytes),
      pages_(slice_.size() / kPageBytes),
      pool_(node) {}

AddressRange Space::take(Content content, std::size_t least, std::size_t most) {
  std::unique_lock lock(mutex_);
  std::optional<Hole> hole = take_hole(content, least);
  if (!hole) {
    const auto run = take_pages(PageUse::small_objects, content, page_ceiling(least), kChunkBytes);
    if (!run) return {};
    hole = {run->range, run->stale.size() == 0};
  }
  const AddressRange taken{hole->range.begin, std::min(hole->range.end, hole->range.begin + most)};
  add_hole(content, {{taken.end, hole->range.end}, hole->zeroed});
  lock.unlock();
  if (!hole->zeroed) clear(taken);
  return taken;
}

void Space::give_back(Content content, AddressRange range) {
  const std::lock_guard lock(mutex_);
  add_hole(content, {range, true});
}

AddressRange Space::take_large(Content content, std::size_t bytes) {
  std::unique_lock lock(mutex_);
  const auto run = take_pages(PageUse::large_object, content, page_ceiling(bytes), page_ceiling(bytes));
  lock.unlock();
  if (!run) return {};
  if (run->stale.size() >= kRemapBytes) {
    node_.drop_pages(run->stale);
  } else {
    clear(run->stale);
  }
  return run->range;
}

std::optional<Space::Hole> Space::take_hole(Content content, std::size_t least) {
  Holes& holes = holes_[raw(content)];
  for (std::size_t width = std::bit_width(least); width < holes.size(); ++width) {
    if (holes[width].empty() || holes[width].back().range.size() < least) continue;
    const Hole hole = holes[width].back();
    holes[width].pop_back();
    return hole;
  }
  return std::nullopt;
}

std::optional<PagePool::Run> Space::take_pages(PageUse use, Content content, std::size_t least, std::size_t most) {
  const std::optional<PagePool::Run> run = pool_.take(least, most);
  if (!run) return std::nullopt;
  std::uint32_t before = 0;
  for (std::uintptr_t page = run->range.begin; page < run->range.end; page += kPageBytes) {
    page_at(page) = {use, content, before++};
  }
  node_.allocate_pages(run->range, page_kind(content));
  return run;
}

void Space::add_hole(Content content, Hole hole) {
  if (hole.range.size() == 0) return;
  granule_at(hole.range.begin) = Granule::gap;
  if (hole.range.size() >= kMinHoleBytes) holes_[raw(content)][std::bit_width(hole.range.size())].push_back(hole);
}

std::uintptr_t Space::find_object(std::uintptr_t address) const {
  const PageInfo& page = page_at(address);
  if (page.use == PageUse::free) return 0;
  if (page.use == PageUse::large_object) return page_floor(address) - page.pages_before * kPageBytes;
  address &= ~(kGranuleBytes - 1);
  while (address > slice_.begin && granule_at(address) == Granule::nothing) address -= kGranuleBytes;
  return granule_at(address) == Granule::gap ? 0 : address;
}

bool Space::overlaps_marked(AddressRange range) const {
  for (std::uintptr_t address = range.begin; address < range.end; address += kGranuleBytes) {
    if (granule_at(address) == Granule::marked_object) return true;
  }
  const std::uintptr_t first = find_object(range.begin);
  return first != 0 && granule_at(first) == Granule::marked_object;
}

std::uint64_t Space::sweep() {
  const std::lock_guard lock(mutex_);
  for (Holes& holes : holes_) {
    for (std::vector<Hole>& bucket : holes) bucket.clear();
  }
  SweepResult result;
  for (AddressRange run{slice_.begin, slice_.begin}; run.end < pool_.high_water(); run.begin = run.end) {
    const PageInfo first = page_at(run.begin);
    const auto continues = [&](const PageInfo& page) {
      if (page.use != first.use) return false;
      return page.use == PageUse::large_object ? page.pages_before != 0 : page.content == first.content;
    };
    do {
      run.end += kPageBytes;
    } while (run.end < pool_.high_water() && continues(page_at(run.end)));

    if (first.use == PageUse::small_objects) {
      sweep_small_objects(run, result);
    } else if (first.use == PageUse::large_object) {
      const bool lives = granule_at(run.begin) == Granule::marked_object;
      granule_at(run.begin) = lives ? Granule::object : Granule::nothing;
      if (lives) result.live_bytes += run.size();
      if (!lives) result.freed_pages.push_back(run);
    }
  }
  for (const AddressRange range : result.freed_pages) {
    for (std::uintptr_t page = range.begin; page < range.end; page += kPageBytes) page_at(page) = {};
    pool_.give_back(range);
  }
  node_.free_pages(result.freed_pages);
  return result.live_bytes;
}

void Space::sweep_small_objects(AddressRange run, SweepResult& result) {
  const Content content = content_at(run.begin);
  Granule* const first = &granule_at(run.begin);
  Granule* const end = first + run.size() / kGranuleBytes;
  const auto address_of = [&](const Granule* granule) { return run.begin + (granule - first) * kGranuleBytes; };
  for (Granule* next = first; next != end;) {
    auto* live = static_cast<Granule*>(std::memchr(next, raw(Granule::marked_object), end - next));
    if (live == nullptr) live = end;
    std::memset(next, raw(Granule::nothing), live - next);
    reclaim(content, {address_of(next), address_of(live)}, result);
    for (next = live; next != end && (*next == Granule::marked_object || *next == Granule::nothing); ++next) {
      if (*next == Granule::marked_object) *next = Granule::object;
    }
    result.live_bytes += (next - live) * kGranuleBytes;
  }
}

void Space::reclaim(Content content, AddressRange dead, SweepResult& result) {
  const AddressRange pages{page_ceiling(dead.begin), page_floor(dead.end)};
  if (pages.begin >= pages.end) return add_hole(content, {dead, false});
  add_hole(content, {{dead.begin, pages.begin}, false});
  add_hole(content, {{pages.end, dead.end}, false});
  result.freed_pages.push_back(pages);
}

void Space::trim(std::size_t kept_bytes) {
  const std::lock_guard lock(mutex_);
  pool_.trim(kept_bytes);
}

}  // namespace cojvm::heap
