// Sweeping reads and writes only the side tables. The memory itself is cleared later, just before it is used.

#include <emmintrin.h>

#include <algorithm>
#include <bit>

#include "heap/space.hpp"

namespace cojvm::heap {
namespace {

using dsm::AddressRange;
using dsm::kPageBytes;

constexpr std::size_t kGroupGranules = 64;
// A sieve that is fuller than this is not worth walking through.
constexpr std::size_t kLeastFreePartOfSieve = 16;
// Filling small holes is slower, and mixes new objects with old ones that other nodes may have cached. So they are left
// alone until they add up to this much, and to this part of the live data.
constexpr std::uint64_t kMostIdleSieveBytes = std::uint64_t{16} << 20;
constexpr std::uint64_t kMostIdlePartOfLive = 4;

/// A bit for each granule of a group: where something that lives starts, and where something dead does.
struct Starts {
  std::uint64_t live = 0;
  std::uint64_t dead = 0;
};

/// Also erases what is dead.
Starts sweep_group(Granule* group) {
  Starts starts;
  for (unsigned first = 0; first < kGroupGranules; first += sizeof(__m128i)) {
    auto* const place = reinterpret_cast<__m128i*>(group + first);
    const __m128i part = _mm_loadu_si128(place);
    const __m128i marked = _mm_cmpeq_epi8(part, _mm_set1_epi8(raw(Granule::marked_object)));
    const __m128i unmarked_start = _mm_andnot_si128(marked, _mm_cmpgt_epi8(part, _mm_setzero_si128()));
    starts.live |= static_cast<std::uint64_t>(_mm_movemask_epi8(marked)) << first;
    starts.dead |= static_cast<std::uint64_t>(_mm_movemask_epi8(unmarked_start)) << first;
    _mm_storeu_si128(place, _mm_and_si128(marked, part));
  }
  return starts;
}

Starts sweep_granules(Granule* first, std::size_t count) {
  if (count >= kGroupGranules) return sweep_group(first);
  std::array<Granule, kGroupGranules> padded{};
  std::copy_n(first, count, padded.begin());
  const Starts starts = sweep_group(padded.data());
  std::copy_n(padded.begin(), count, first);
  return starts;
}

}  // namespace

void Space::note_escaped(std::span<const std::uintptr_t> addresses) {
  for (const std::uintptr_t address : addresses) {
    if (PageInfo& page = page_at(address); page.use == PageUse::small_objects) page.has_escapee = true;
  }
}

std::uint64_t Space::sweep(Ages ages, SharedPages shared_pages) {
  const std::lock_guard lock(mutex_);
  if (shared_pages == SharedPages::withdraw && node_.node_count() > 1) {
    for (std::uintptr_t page = slice_.begin; page < pool_.high_water(); page += kPageBytes)
      page_at(page).has_escapee = false;
  }
  SweepResult result;
  ages == Ages::young ? sweep_young(result) : sweep_all(result);
  young_.clear();
  release(result.freed_pages, shared_pages);
  offers_sieves_ = sieve_bytes_ > std::max(kMostIdleSieveBytes, old_bytes_ / kMostIdlePartOfLive);
  return old_bytes_;
}

void Space::sweep_all(SweepResult& result) {
  for (Holes& holes : holes_) {
    for (std::vector<Hole>& bucket : holes) bucket.clear();
  }
  for (Sieves& sieves : sieves_) {
    for (std::vector<Sieve>& bucket : sieves) bucket.clear();
  }
  old_bytes_ = sieve_bytes_ = idle_bytes_ = 0;
  for (AddressRange run{slice_.begin, slice_.begin}; run.end < pool_.high_water(); run.begin = run.end) {
    const PageInfo first = page_at(run.begin);
    const auto continues = [&](const PageInfo& page) {
      if (page.use != first.use) return false;
      return page.use == PageUse::large_object ? page.pages_before != 0 : page.content == first.content;
    };
    do {
      run.end += kPageBytes;
    } while (run.end < pool_.high_water() && continues(page_at(run.end)));
    if (first.use != PageUse::free) sweep_range(run, result);
  }
}

void Space::sweep_young(SweepResult& result) {
  for (Holes& holes : holes_) {
    for (std::vector<Hole>& bucket : holes) {
      while (!bucket.empty() && bucket.back().is_young) bucket.pop_back();
    }
  }
  const auto holds_small_objects = [&](AddressRange range) {
    return page_at(range.begin).use == PageUse::small_objects;
  };
  std::ranges::sort(young_, {}, [](const YoungRange& young) { return young.range.begin; });
  AddressRange run;
  for (const auto [range, old_bytes] : young_) {
    old_bytes_ -= old_bytes;  // They are about to be counted again.
    const bool continues = range.begin == run.end && holds_small_objects(run) && holds_small_objects(range) &&
                           content_at(run.begin) == content_at(range.begin);
    if (!continues && run.size() != 0) sweep_range(run, result);
    run = {continues ? run.begin : range.begin, range.end};
  }
  if (run.size() != 0) sweep_range(run, result);
}

void Space::sweep_range(AddressRange range, SweepResult& result) {
  if (page_at(range.begin).use == PageUse::small_objects) return sweep_small_objects(range, result);
  const AddressRange object = large_object_in(range);
  if (granule_at(object.begin) == Granule::marked_object) {
    old_bytes_ += object.size();
  } else {
    granule_at(object.begin) = Granule::nothing;
    result.freed_pages.push_back(range);
  }
}

void Space::sweep_small_objects(AddressRange run, SweepResult& result) {
  const Content content = content_at(run.begin);
  std::uintptr_t stretch = run.begin;  // Where the present stretch of live or of dead objects began.
  bool is_live = false;
  const auto end_stretch = [&](std::uintptr_t end) {
    if (is_live) old_bytes_ += end - stretch;
    if (!is_live) reclaim(content, {stretch, end}, result);
    stretch = end;
    is_live = !is_live;
  };
  for (std::uintptr_t group = run.begin; group < run.end; group += kGroupGranules * kGranuleBytes) {
    const Starts starts = sweep_granules(&granule_at(group), (run.end - group) / kGranuleBytes);
    for (std::uint64_t ahead = ~std::uint64_t{0}, ends = 0;
         (ends = (is_live ? starts.dead : starts.live) & ahead) != 0;) {
      const int granule = std::countr_zero(ends);
      end_stretch(group + granule * kGranuleBytes);
      ahead = ~std::uint64_t{0} << granule;
    }
  }
  end_stretch(run.end);
  close_sieve(content, result);
}

void Space::reclaim(Content content, AddressRange dead, SweepResult& result) {
  const AddressRange pages{page_ceiling(dead.begin), page_floor(dead.end)};
  if (pages.begin >= pages.end) return reclaim_hole(content, dead, result);
  reclaim_hole(content, {dead.begin, pages.begin}, result);
  close_sieve(content, result);
  result.freed_pages.push_back(pages);
  reclaim_hole(content, {pages.end, dead.end}, result);
}

// A sieve must not span anything that another thread may be given.
void Space::reclaim_hole(Content content, AddressRange hole, SweepResult& result) {
  if (hole.size() == 0) return;
  const bool is_shared = page_at(hole.begin).has_escapee || page_at(hole.end - 1).has_escapee;
  if (is_shared) idle_bytes_ += hole.size();
  if (is_shared || (content == Content::references && overlaps_sealed(hole))) {
    granule_at(hole.begin) = Granule::gap;
    return close_sieve(content, result);
  }
  add_hole(content, {.range = hole, .bytes = Bytes::stale, .is_young = false});
  if (hole.size() >= kMinHoleBytes) return close_sieve(content, result);
  Sieve& sieve = result.open_sieve;
  if (sieve.free_bytes != 0 && hole.end - sieve.range.begin > kBufferBytes) close_sieve(content, result);
  if (sieve.free_bytes == 0) sieve.range.begin = hole.begin;
  sieve.range.end = hole.end;
  sieve.free_bytes += hole.size();
  result.largest_open_hole = std::max(result.largest_open_hole, hole.size());
}

void Space::close_sieve(Content content, SweepResult& result) {
  const Sieve sieve = std::exchange(result.open_sieve, {});
  const std::size_t largest_hole = std::exchange(result.largest_open_hole, 0);
  if (sieve.free_bytes == 0 || sieve.free_bytes < sieve.range.size() / kLeastFreePartOfSieve) return;
  sieves_[raw(content)][largest_hole / kGranuleBytes].push_back(sieve);
  sieve_bytes_ += sieve.free_bytes;
}

bool Space::overlaps_sealed(AddressRange range) const {
  const auto next = sealed_pages_.lower_bound(page_floor(range.begin));
  return next != sealed_pages_.end() && *next < range.end;
}

// A sealed page has been handed out, so even an empty one is kept until a collection of the cluster.
void Space::seal(std::span<const std::uintptr_t> pages) {
  const std::lock_guard lock(mutex_);
  sealed_pages_.insert(pages.begin(), pages.end());
  for (std::vector<Hole>& bucket : holes_[raw(Content::references)])
    std::erase_if(bucket, [&](const Hole& hole) { return overlaps_sealed(hole.range); });
  for (std::vector<Sieve>& bucket : sieves_[raw(Content::references)]) {
    std::erase_if(bucket, [&](const Sieve& sieve) {
      const bool is_lost = overlaps_sealed(sieve.range);
      sieve_bytes_ -= is_lost ? sieve.free_bytes : 0;
      return is_lost;
    });
  }
}

void Space::unseal_all() {
  const std::lock_guard lock(mutex_);
  sealed_pages_.clear();
}

// A page that is kept lies idle, as one gap, until a collection of the cluster withdraws its copies.
void Space::release(const std::vector<AddressRange>& pages, SharedPages shared_pages) {
  std::vector<AddressRange> kept;
  if (shared_pages == SharedPages::keep) {
    kept = node_.free_unshared_pages(pages);
  } else {
    node_.free_pages(pages);
  }
  auto next_kept = kept.begin();
  for (const AddressRange range : pages) {
    AddressRange freed{range.begin, range.begin};
    for (; freed.end < range.end; freed.end += kPageBytes) {
      while (next_kept != kept.end() && next_kept->end <= freed.end) ++next_kept;
      PageInfo& page = page_at(freed.end);
      if (next_kept == kept.end() || !next_kept->contains(freed.end)) {
        page = {};
        continue;
      }
      page = {.use = PageUse::small_objects, .content = page.content};
      granule_at(freed.end) = Granule::gap;
      idle_bytes_ += kPageBytes;
      if (freed.size() != 0) pool_.give_back(freed);
      freed.begin = freed.end + kPageBytes;
    }
    if (freed.size() != 0) pool_.give_back(freed);
  }
}

}  // namespace cojvm::heap
