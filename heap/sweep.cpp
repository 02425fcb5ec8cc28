// Sweeping reads and writes only the side tables. The memory itself is cleared later, just before it is used.

#include <emmintrin.h>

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

/// Also unmarks what lives, and erases the rest.
Starts sweep_group(Granule* group) {
  Starts starts;
  for (unsigned first = 0; first < kGroupGranules; first += sizeof(__m128i)) {
    auto* const part = reinterpret_cast<__m128i*>(group + first);
    const __m128i marked = _mm_cmpeq_epi8(*part, _mm_set1_epi8(raw(Granule::marked_object)));
    const __m128i unmarked_start = _mm_andnot_si128(marked, _mm_cmpgt_epi8(*part, _mm_setzero_si128()));
    starts.live |= static_cast<std::uint64_t>(_mm_movemask_epi8(marked)) << first;
    starts.dead |= static_cast<std::uint64_t>(_mm_movemask_epi8(unmarked_start)) << first;
    *part = _mm_and_si128(marked, _mm_set1_epi8(raw(Granule::object)));
  }
  return starts;
}

}  // namespace

std::uint64_t Space::sweep(SharedPages shared_pages) {
  const std::lock_guard lock(mutex_);
  for (Holes& holes : holes_) {
    for (std::vector<Hole>& bucket : holes) bucket.clear();
  }
  for (Sieves& sieves : sieves_) {
    for (std::vector<Sieve>& bucket : sieves) bucket.clear();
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
      const AddressRange object = large_object_in(run);
      const bool lives = granule_at(object.begin) == Granule::marked_object;
      granule_at(object.begin) = lives ? Granule::object : Granule::nothing;
      if (lives) result.live_bytes += object.size();
      if (!lives) result.freed_pages.push_back(run);
    }
  }
  release(result.freed_pages, shared_pages);
  offers_sieves_ = result.sieve_bytes > std::max(kMostIdleSieveBytes, result.live_bytes / kMostIdlePartOfLive);
  return result.live_bytes;
}

void Space::sweep_small_objects(AddressRange run, SweepResult& result) {
  const Content content = content_at(run.begin);
  std::uintptr_t stretch = run.begin;  // Where the present stretch of live or of dead objects began.
  bool is_live = false;
  const auto end_stretch = [&](std::uintptr_t end) {
    if (is_live) result.live_bytes += end - stretch;
    if (!is_live) reclaim(content, {stretch, end}, result);
    stretch = end;
    is_live = !is_live;
  };
  for (std::uintptr_t group = run.begin; group < run.end; group += kGroupGranules * kGranuleBytes) {
    const Starts starts = sweep_group(&granule_at(group));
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
  add_hole(content, {hole, Bytes::stale});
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
  result.sieve_bytes += sieve.free_bytes;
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
      if (freed.size() != 0) pool_.give_back(freed);
      freed.begin = freed.end + kPageBytes;
    }
    if (freed.size() != 0) pool_.give_back(freed);
  }
}

}  // namespace cojvm::heap
