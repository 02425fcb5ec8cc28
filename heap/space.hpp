#pragma once

#include <mutex>
#include <set>

#include "heap/heap.hpp"
#include "heap/page_pool.hpp"

// Each page holds one kind of Content. Small objects lie side by side in runs of such pages, and may cross from one
// to the next; a large object has pages to itself. Side tables say where objects start and end, so neither finding
// nor sweeping an object touches it.
//
// An object is young until it has survived a collection. All young objects lie in the memory that was handed out since
// the last sweep, so a young collection sweeps nothing else.

namespace cojvm::heap {

inline constexpr std::size_t kLargeObjectBytes = std::size_t{128} * 1024;
/// With several nodes, arrays of numbers from this size on count as large: they are the rows and blocks that different
/// nodes write, and two writers in one page need diffs for ever. One that fits its thread's buffer is placed there.
inline constexpr std::size_t kRowBytes = std::size_t{8} * 1024;

/// Smaller holes are not listed one by one, but gathered into sieves.
inline constexpr std::size_t kMinHoleBytes = 1024;

/// The objects that a collection may free.
enum class Ages : std::uint8_t { young, all };

/// This node's slice: where its objects are, and where there is room.
class Space {
 public:
  /// What memory holds when it is given back.
  enum class Bytes : std::uint8_t { stale, zeroed };
  /// What a sweep does with empty pages of which other nodes may have copies.
  enum class SharedPages : std::uint8_t { withdraw, keep };

  explicit Space(dsm::SliceOwner& node);

  /// Memory for small objects, of `least` to `most` bytes; empty if the slice has no room. Its first `least` bytes are
  /// zeroed, and no fewer than a buffer has.
  dsm::AddressRange take(Content content, std::size_t least, std::size_t most);
  /// The same for one object, which may also use the end of the slice that `take` leaves alone.
  dsm::AddressRange take_from_reserve(Content content, std::size_t bytes);
  /// Whether enough memory lies in sieves to go to the trouble.
  bool offers_sieves() const { return offers_sieves_; }
  /// One with a hole of at least `bytes`, or an empty one.
  Sieve take_sieve(Content content, std::size_t bytes);
  /// For the thread that has taken the sieve: its first hole, which is not zeroed. Empty if there is none.
  dsm::AddressRange first_hole_in(dsm::AddressRange sieve) const;
  /// Takes back the unused end of what `take` gave.
  void give_back(Content content, dsm::AddressRange range, Bytes bytes);
  bool needs_own_pages(Content content, std::size_t bytes) const;
  /// Zeroed memory for one large object, placed so that its elements start on a cache line.
  dsm::AddressRange take_large(Content content, std::size_t bytes);
  /// The same for an object of any size, whose elements start on a page.
  dsm::AddressRange take_aligned(Content content, std::size_t bytes);

  dsm::AddressRange slice() const { return slice_; }
  /// The part of it that has ever held objects.
  dsm::AddressRange touched_part() const { return {slice_.begin, pool_.high_water()}; }
  std::uintptr_t granule_table() const { return granule_table_; }
  Granule& granule_at(std::uintptr_t address) const {
    return *reinterpret_cast<Granule*>(granule_table_ + address / kGranuleBytes);
  }
  Content content_at(std::uintptr_t address) const { return page_at(address).content; }

  // The rest is for the collector, while threads are stopped and have given back their buffers.

  /// The start of the object that covers any address in the slice, or zero. For a live object it may be called at any
  /// time.
  std::uintptr_t find_object(std::uintptr_t address) const;
  bool overlaps_marked(dsm::AddressRange range) const;
  /// Begins a young collection: cleans the cards, and returns the dirty ones that may belong to old objects. No range
  /// leaves its page.
  std::vector<dsm::AddressRange> take_dirty_cards();
  /// Begins any other: makes all objects young, and so cleans the cards.
  void unmark_all();
  /// Other nodes may read the pages at these addresses. New objects in their holes would outdate those copies, escape
  /// with the next, and lie far apart for whoever fetches them. So sweeps that keep shared pages leave the holes idle.
  void note_escaped(std::span<const std::uintptr_t> addresses);
  /// In such holes, and in the empty pages that were kept.
  std::uint64_t idle_bytes() const { return idle_bytes_; }
  /// Frees the unmarked objects. Returns the bytes that remain in use, in the whole slice.
  std::uint64_t sweep(Ages ages, SharedPages shared_pages);
  void trim(std::size_t kept_bytes);
  /// Just after a sweep: no object will be placed in these pages of references until `unseal_all`.
  void seal(std::span<const std::uintptr_t> pages);
  /// Their holes come back with the next sweep of all objects.
  void unseal_all();

 private:
  friend class Verifier;

  enum class PageUse : std::uint8_t { free, small_objects, large_object };
  struct PageInfo {
    PageUse use;
    Content content;
    bool has_escapee;
    std::uint16_t front_padding;  ///< This and the next: in the first page of a large object.
    std::uint16_t back_padding;
    std::uint32_t pages_before;  ///< Of the same large object.
  };
  struct Hole {
    dsm::AddressRange range;
    Bytes bytes;
    bool is_young = true;  ///< It lies in a YoungRange.
  };
  /// Memory that has been handed out since the last sweep. It begins and ends where an object or a gap does.
  struct YoungRange {
    dsm::AddressRange range;
    std::size_t old_bytes = 0;  ///< The survivors in a sieve.
  };
  /// By the bit width of their size. The young ones come last.
  using Holes = std::array<std::vector<Hole>, 20>;
  /// By their largest hole, in granules.
  using Sieves = std::array<std::vector<Sieve>, kMinHoleBytes / kGranuleBytes>;
  struct SweepResult {
    Sieve open_sieve;
    std::size_t largest_open_hole = 0;
    std::vector<dsm::AddressRange> freed_pages;
  };

  PageInfo& page_at(std::uintptr_t address) const { return pages_[(address - slice_.begin) / dsm::kPageBytes]; }
  bool overlaps_sealed(dsm::AddressRange range) const;
  dsm::AddressRange take(Content content, std::size_t least, std::size_t most, PagePool::Reach reach);
  std::optional<Hole> take_hole(Content content, std::size_t least);
  std::optional<PagePool::Run> take_pages(PageUse use, Content content, std::size_t least, std::size_t most,
                                          PagePool::Reach reach);
  dsm::AddressRange take_own_pages(std::unique_lock<std::mutex> lock, Content content, std::size_t front,
                                   std::size_t bytes);
  void add_hole(Content content, Hole hole);
  dsm::AddressRange large_object_in(dsm::AddressRange pages) const;
  void release(const std::vector<dsm::AddressRange>& pages, SharedPages shared_pages);
  void sweep_all(SweepResult& result);
  void sweep_young(SweepResult& result);
  /// For small objects of one content, or the pages of one large object.
  void sweep_range(dsm::AddressRange range, SweepResult& result);
  void sweep_small_objects(dsm::AddressRange run, SweepResult& result);
  void reclaim(Content content, dsm::AddressRange dead, SweepResult& result);
  void reclaim_hole(Content content, dsm::AddressRange hole, SweepResult& result);
  void close_sieve(Content content, SweepResult& result);

  dsm::SliceOwner& node_;
  dsm::AddressRange slice_;
  base::SparseArray<Granule> granules_;
  std::uintptr_t granule_table_;
  base::SparseArray<PageInfo> pages_;

  std::mutex mutex_;
  PagePool pool_;
  unsigned rows_placed_ = 0;
  std::array<Holes, kContentKinds> holes_;
  std::array<Sieves, kContentKinds> sieves_;
  std::vector<YoungRange> young_;
  std::set<std::uintptr_t> sealed_pages_;
  std::uint64_t old_bytes_ = 0;
  std::uint64_t idle_bytes_ = 0;
  std::uint64_t sieve_bytes_ = 0;  // In the holes of all sieves on offer.
  bool offers_sieves_ = false;     // Changes only while threads are stopped.
};

}  // namespace cojvm::heap
