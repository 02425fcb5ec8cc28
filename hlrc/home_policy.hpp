#pragma once

#include <set>

#include "hlrc/page_table.hpp"

// The home of a page should be at its one steady writer, who then needs no twins and sends no diffs. This
// only guesses who that is: a wrong guess costs time, and migration.cpp keeps every move safe.

namespace cojvm::hlrc {

class HomePolicy {
 public:
  /// Diffs in a row from one node. Each move of a page quadruples it, so that no page travels back and forth for ever.
  static constexpr std::uint8_t kFirstStreak = 2;

  struct Choice {
    PageId page;
    NodeId writer;
  };

  HomePolicy(PageTable& pages, const Geometry& geometry, const Limits& limits)
      : pages_(pages), page_bytes_(geometry.page_bytes), limits_(limits) {}

  /// At a writer, for the unchanged pages between two of its diffs: whether it should claim them too.
  bool should_claim(PageRun gap) const;
  /// At a writer, of the copies that an interval has left unchanged: those that it seems to have filled with the values
  /// that they had, as a stencil does where nothing has arrived yet.
  std::vector<PageRun> find_rewritten(std::vector<PageId> unchanged);

  // At the home.
  void on_diff(PageId id, NodeId writer, std::size_t diff_bytes);
  void on_claim(PageId id, NodeId writer);
  void on_silent_write(PageId id, NodeId writer, unsigned diffs) { credit(id, writer, diffs); }
  void on_own_change(PageId id);
  void on_update_sent(PageId id) { pages_[id].streak = 0; }
  /// The pages that should move now, sorted. Often none.
  std::vector<Choice> take_choices();
  /// Pages of references that would be chosen if they were sealed, sorted.
  std::vector<PageId> take_pages_to_seal();
  /// True once for each time that enough of those have come together.
  bool asks_for_seals();
  void on_sealed(PageId id) { candidates_.push_back(id); }

  /// On every node.
  void on_moved(PageId id);

 private:
  void credit(PageId id, NodeId writer, unsigned diffs);
  bool is_due(PageId id) const;
  void drop_unfit_candidates();

  PageTable& pages_;
  std::size_t page_bytes_;
  Limits limits_;
  std::vector<PageId> candidates_;
  std::set<PageId> unsealed_;
  bool has_asked_for_seals_ = false;
};

}  // namespace cojvm::hlrc
