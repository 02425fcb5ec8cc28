#pragma once

#include "hlrc/page_table.hpp"

// Faults cost more than bytes, so each fault takes along the pages that are likely to be next: the continuation of a
// stream, and the pages that were last used in the same phase. A wrong guess costs only time, and must show, or
// it would be repeated for ever. Twins show it for writes. For reads, a page is trusted only after two copies in a row
// were used; until then, and again now and then, it arrives hidden.
//
// Accesses that are scattered over very many pages would use up the kernel's mappings, and the node would give up its
// copies again and again. Well before that, faults take whole aligned groups, which join instead of splitting.

namespace cojvm::hlrc {

/// An array of no more pages is a row: whoever reads a part is expected to read on to its end.
inline constexpr std::uint32_t kMostRowPages = 16;

/// How much a node uses of the pages around a miss. `crowded` means that it is running out of mappings.
enum class Density : std::uint8_t { sparse, dense, crowded };

struct ReadPlan {
  NodeId home;
  /// From the faulting page on. Empty in all but the first plan for a fault.
  PageRun stream;
  /// Invalid pages of the same phase.
  std::vector<PageId> companions;
  /// In short gaps between trusted companions, which then take one change of protection.
  std::vector<PageId> fillers;
  /// Never seen here. Worth having if they hold objects, whose readers jump about, or if the accesses are dense.
  std::vector<PageId> neighbours;
  Density density = Density::sparse;
  /// Right after the stream. Worth having as far as they are in its row, which only the home knows.
  PageRun following{};
  /// The group as a whole has proved itself, though its edges may shift from one time to the next.
  bool is_trusted = false;
  /// The faulting page's, once it has arrived.
  std::uint8_t uses = 0;
};

class Forecast {
 public:
  Forecast(PageTable& pages, const Limits& limits)
      : pages_(pages),
        batch_pages_(limits.batch_pages),
        most_boundaries_(limits.boundaries),
        has_bounded_cache_(limits.cached_pages != Limits().cached_pages),
        most_in_flight_(std::clamp<std::size_t>(limits.cached_pages / 4, batch_pages_, 4 * batch_pages_)) {}

  /// For a fault on an invalid page. The fetches are to run side by side.
  std::vector<ReadPlan> plan_fetches(PageId page);
  /// Once the pages of all plans are marked as being fetched.
  void add_fillers(ReadPlan& plan) const;
  /// For a fault on a page that was fetched ahead.
  PageRun plan_reveal(PageId page);
  /// For a fault on a readable page. That page comes first.
  std::vector<PageId> plan_writes(PageId page);

  bool is_fetchable(PageId page, NodeId home) const { return is_fetchable(page) && pages_.home(page) == home; }
  bool is_openable(PageId page) const;
  bool is_trusted(PageId page) const;
  bool was_written(PageId page) const { return pages_[page].habits.was_written; }

  void on_readable(PageId page);
  void on_fetched_with(PageId page, const ReadPlan& plan);
  void on_outdated(PageId page);
  void on_closed(PageId page, Interval interval, bool changed);
  void next_read_phase();

 private:
  struct Group {
    PageRun pages;
    /// Enough of it is in use to expect the rest.
    bool is_dense;
  };

  template <typename Fits>
  PageRun stream_from(PageId first, std::uint16_t Habits::* length, Protection opened, Fits fits);
  template <typename Belongs>
  void gather_around(PageRun start, std::size_t most, std::vector<PageId>& found, Belongs belongs) const;
  std::vector<PageId> companions_of(PageRun stream) const;
  void join_read_phase(PageId page);
  bool is_fetchable(PageId page) const;
  PageRun aligned_group(PageId page, std::uint32_t size) const;
  Group group_around(PageId page, Protection in_use) const;
  void add_unseen_neighbours(ReadPlan& plan) const;
  void add_following(ReadPlan& plan) const;
  ReadPlan plan_group_fetch(PageId page) const;
  std::vector<PageId> plan_group_write(PageId page) const;

  PageTable& pages_;
  std::uint32_t batch_pages_;
  std::size_t most_boundaries_;
  bool has_bounded_cache_;
  std::size_t most_in_flight_;
  std::uint16_t read_phase_ = 1;
  /// The first pages of the latest phases, in the order of their use.
  std::vector<std::vector<PageId>> read_in_phase_{4096};
};

}  // namespace cojvm::hlrc
