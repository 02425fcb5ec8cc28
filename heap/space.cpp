#include "heap/space.hpp"

#include <emmintrin.h>

#include <bit>
#include <cstring>
#include <utility>

#include "heap/cards.hpp"

namespace cojvm::heap {
namespace {

using dsm::AddressRange;
using dsm::kPageBytes;

constexpr std::size_t kChunkBytes = 2 * kLargeObjectBytes;
constexpr std::size_t kCacheLineBytes = 64;
// From this size on, fresh pages are better than clearing old ones: the program may never touch most of them.
constexpr std::size_t kRemapBytes = std::size_t{32} << 20;

// So much of the heap has one word of the granule table.
constexpr std::size_t kLeapBytes = sizeof(std::uint64_t) * kGranuleBytes;

bool starts_nothing(const Granule* word) { return *reinterpret_cast<const std::uint64_t*>(word) == 0; }

void clear(AddressRange range) {
  if (range.size() != 0) std::memset(reinterpret_cast<void*>(range.begin), 0, range.size());
}

hlrc::PageKind page_kind(Content content) {
  constexpr hlrc::PageKind kKinds[] = {hlrc::PageKind::bytes1, hlrc::PageKind::bytes2, hlrc::PageKind::bytes4,
                                       hlrc::PageKind::bytes8, hlrc::PageKind::references};
  return kKinds[raw(content)];
}

}  // namespace

Space::Space(dsm::SliceOwner& node)
    : node_(node),
      slice_(node.own_slice()),
      granules_(slice_.size() / kGranuleBytes),
      granule_table_(reinterpret_cast<std::uintptr_t>(granules_.data()) - slice_.begin / kGranuleBytes),
      pages_(slice_.size() / kPageBytes),
      pool_(node) {
  reserve_cards(node.heap_range().end);
}

AddressRange Space::take(Content content, std::size_t least, std::size_t most) {
  return take(content, least, most, PagePool::Reach::usual);
}

AddressRange Space::take_from_reserve(Content content, std::size_t bytes) {
  return take(content, bytes, bytes, PagePool::Reach::into_reserve);
}

AddressRange Space::take(Content content, std::size_t least, std::size_t most, PagePool::Reach reach) {
  std::unique_lock lock(mutex_);
  std::optional<Hole> hole = take_hole(content, least);
  if (!hole) {
    const auto run = take_pages(PageUse::small_objects, content, page_ceiling(least), kChunkBytes, reach);
    if (!run) return {};
    hole = {run->range, run->stale.size() == 0 ? Bytes::zeroed : Bytes::stale};
  }
  const AddressRange taken{hole->range.begin, std::min(hole->range.end, hole->range.begin + most)};
  add_hole(content, {{taken.end, hole->range.end}, hole->bytes});
  lock.unlock();
  if (hole->bytes == Bytes::stale)
    clear({taken.begin, std::min(taken.end, taken.begin + std::max(least, kBufferBytes))});
  return taken;
}

// The largest holes first: they serve the most sizes.
Sieve Space::take_sieve(Content content, std::size_t bytes) {
  const std::lock_guard lock(mutex_);
  Sieves& sieves = sieves_[raw(content)];
  for (std::size_t granules = sieves.size() - 1; granules * kGranuleBytes >= bytes; --granules) {
    if (sieves[granules].empty()) continue;
    const Sieve sieve = sieves[granules].back();
    sieves[granules].pop_back();
    sieve_bytes_ -= sieve.free_bytes;
    young_.push_back({sieve.range, sieve.range.size() - sieve.free_bytes});
    return sieve;
  }
  return {};
}

AddressRange Space::first_hole_in(AddressRange sieve) const {
  const auto find = [&](std::uintptr_t from, Granule granule, bool is_equal) {
    constexpr std::size_t kStepBytes = sizeof(__m128i) * kGranuleBytes;
    for (; from + kStepBytes <= sieve.end; from += kStepBytes) {
      const __m128i part = _mm_loadu_si128(reinterpret_cast<const __m128i*>(&granule_at(from)));
      const auto equal =
          static_cast<std::uint16_t>(_mm_movemask_epi8(_mm_cmpeq_epi8(part, _mm_set1_epi8(raw(granule)))));
      const std::uint16_t found = is_equal ? equal : ~equal;
      if (found != 0) return from + std::countr_zero(found) * kGranuleBytes;
    }
    while (from < sieve.end && (granule_at(from) == granule) != is_equal) from += kGranuleBytes;
    return from;
  };
  const std::uintptr_t begin = find(sieve.begin, Granule::gap, true);
  return {begin, find(std::min(begin + kGranuleBytes, sieve.end), Granule::nothing, false)};
}

void Space::give_back(Content content, AddressRange range, Bytes bytes) {
  const std::lock_guard lock(mutex_);
  add_hole(content, {range, bytes});
}

bool Space::needs_own_pages(Content content, std::size_t bytes) const {
  const bool may_be_row = node_.node_count() > 1 && (content == Content::bytes4 || content == Content::bytes8);
  return bytes >= (may_be_row ? kRowBytes : kLargeObjectBytes);
}

// A big array's elements start on a page, so that a part of it takes no more pages than it must. Rows start on
// different cache lines, or a walk down a column would keep hitting one set of the cache.
AddressRange Space::take_large(Content content, std::size_t bytes) {
  // Far enough that a load from one row is not mistaken for a recent store to its neighbour.
  constexpr std::size_t kLinesBetweenRows = 25;
  constexpr std::size_t kLines = kPageBytes / kCacheLineBytes;
  std::unique_lock lock(mutex_);
  const std::size_t line = bytes >= kLargeObjectBytes ? kLines : ++rows_placed_ * kLinesBetweenRows % kLines + 1;
  return take_own_pages(std::move(lock), content, line * kCacheLineBytes - kHeaderBytes, bytes);
}

AddressRange Space::take_aligned(Content content, std::size_t bytes) {
  return take_own_pages(std::unique_lock(mutex_), content, kPageBytes - kHeaderBytes, bytes);
}

AddressRange Space::take_own_pages(std::unique_lock<std::mutex> lock, Content content, std::size_t front,
                                   std::size_t bytes) {
  const std::size_t padded = page_ceiling(front + bytes);
  const auto run = take_pages(PageUse::large_object, content, padded, padded, PagePool::Reach::usual);
  if (!run) return {};
  page_at(run->range.begin).front_padding = front;
  page_at(run->range.begin).back_padding = padded - front - bytes;
  lock.unlock();
  clear(run->stale);
  return large_object_in(run->range);
}

AddressRange Space::large_object_in(AddressRange pages) const {
  const PageInfo& first = page_at(pages.begin);
  return {pages.begin + first.front_padding, pages.end - first.back_padding};
}

std::optional<Space::Hole> Space::take_hole(Content content, std::size_t least) {
  Holes& holes = holes_[raw(content)];
  for (std::size_t width = std::bit_width(least); width < holes.size(); ++width) {
    if (holes[width].empty() || holes[width].back().range.size() < least) continue;
    const Hole hole = holes[width].back();
    holes[width].pop_back();
    if (!hole.is_young) young_.push_back({hole.range});
    return hole;
  }
  return std::nullopt;
}

std::optional<PagePool::Run> Space::take_pages(PageUse use, Content content, std::size_t least, std::size_t most,
                                               PagePool::Reach reach) {
  std::optional<PagePool::Run> run = pool_.take(least, most, reach);
  if (!run) return std::nullopt;
  // Only while the pages are unused: the protocol would not notice this change.
  if (run->stale.size() >= kRemapBytes) node_.drop_pages(std::exchange(run->stale, {}));
  std::uint32_t before = 0;
  for (std::uintptr_t page = run->range.begin; page < run->range.end; page += kPageBytes) {
    page_at(page) = {.use = use, .content = content, .pages_before = before++};
  }
  node_.allocate_pages(run->range, page_kind(content));
  young_.push_back({run->range});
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
  if (page.use == PageUse::large_object) {
    const std::uintptr_t first_page = page_floor(address) - page.pages_before * kPageBytes;
    return first_page + page_at(first_page).front_padding;
  }
  address &= ~(kGranuleBytes - 1);
  while (address > slice_.begin && granule_at(address) == Granule::nothing) {
    const bool may_leap = address % kLeapBytes == 0 && starts_nothing(&granule_at(address - kLeapBytes));
    address -= may_leap ? kLeapBytes : kGranuleBytes;
  }
  return granule_at(address) == Granule::gap ? 0 : address;
}

bool Space::overlaps_marked(AddressRange range) const {
  for (std::uintptr_t address = range.begin; address < range.end; address += kGranuleBytes) {
    if (granule_at(address) == Granule::marked_object) return true;
  }
  const std::uintptr_t first = find_object(range.begin);
  return first != 0 && granule_at(first) == Granule::marked_object;
}

void Space::trim(std::size_t kept_bytes) {
  const std::lock_guard lock(mutex_);
  pool_.trim(kept_bytes);
}

}  // namespace cojvm::heap
