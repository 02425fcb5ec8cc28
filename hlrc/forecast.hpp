#pragma once

#include "hlrc/page_table.hpp"

// Faults cost more than bytes, so each fault takes along the pages that are likely to be next: the continuation of a
// stream, and the pages nearby that were last used in the same phase. A wrong guess costs only time, and must show, or
// it would be repeated for ever. Twins show it for writes. For reads, a page is trusted only after two copies in a row
// were used; until then, and again now and then, it arrives hidden.

namespace cojvm::hlrc {

struct ReadPlan {
  /// From the faulting page on.
  PageRun stream;
  /// Invalid pages, from the same home.
  std::vector<PageId> companions;
  /// In short gaps between trusted companions, which then take one change of protection.
  std::vector<PageId> fillers;
  /// Never seen here, and worth having only if they hold objects, whose readers jump about.
  std::vector<PageId> neighbours;
  /// The group as a whole has proved itself, though its edges may shift from one time to the next.
  bool is_trusted = false;
};

class Forecast {
 public:
  Forecast(PageTable& pages, const Limits& limits) : pages_(pages), batch_pages_(limits.batch_pages) {}

  /// For a fault on an invalid page.
  ReadPlan plan_fetch(PageId page);
  /// For a fault on a page that was fetched ahead.
  PageRun plan_reveal(PageId page);
  /// For a fault on a readable page. That page comes first.
  std::vector<PageId> plan_writes(PageId page);

  bool is_openable(PageId page) const;
  bool is_trusted(PageId page) const;
  bool was_written(PageId page) const { return pages_[page].habits.was_written; }

  void on_readable(PageId page);
  void on_fetched_with(PageId page, PageId wanted);
  void on_outdated(PageId page);
  void on_closed(PageId page, Interval interval, bool changed);
  void next_read_phase();

 private:
  template <typename Fits>
  PageRun stream_from(PageId first, std::uint16_t Habits::* length, Protection opened, Fits fits);
  template <typename Belongs>
  void gather_around(PageRun start, std::vector<PageId>& found, Belongs belongs) const;
  bool is_fetchable(PageId page, NodeId home) const;
  std::vector<PageId> fillers_for(const ReadPlan& plan) const;
  std::vector<PageId> unseen_neighbours(PageRun stream) const;

  PageTable& pages_;
  std::uint32_t batch_pages_;
  std::uint16_t read_phase_ = 1;
};

}  // namespace cojvm::hlrc
