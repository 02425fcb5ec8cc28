#pragma once

#include "base/sparse_array.hpp"
#include "hlrc/host.hpp"
#include "hlrc/residency.hpp"

namespace cojvm::hlrc {

/// What a node remembers of its own use of a page, in order to guess the next.
struct Habits {
  /// Pages that were last read, or last changed, at about the same time share a phase. Zero is none.
  std::uint16_t read_phase;
  std::uint16_t write_phase;
  /// The length of the stream of faults that ended just before this page.
  std::uint16_t read_stream;
  std::uint16_t write_stream;
  /// How many copies in a row were used.
  std::uint8_t uses;
  /// When it was last open for writing.
  bool was_written : 1;
  /// A write to this copy has faulted in the open interval.
  bool took_write_fault : 1;
  /// This node has claimed it for writes that changed nothing.
  bool was_rewritten : 1;
  /// A stream of this node's faults has run through it, so it was not only fetched along.
  bool was_reached;
};

/// At the home: whether readers get the page's changes unasked. See UpdatePolicy.
struct Subscription {
  std::uint8_t served_at;  ///< By the home's count of intervals with changes.
  std::uint8_t prompt_fetches;
  std::uint8_t updates_left;
  std::uint8_t idle_intervals;
};

/// One node's view of one page. A zeroed entry is a fresh page. With the protection, it gives the page's state:
///
///     protection | at its home                            | elsewhere
///     none       | hidden, to save mappings               | invalid, unless `fetched_ahead`
///     read       | clean, and others may have copies      | a valid copy
///     write      | dirty, or untracked if `dirty` is off  | dirty, with a twin
struct Page {
  /// At the home: the nodes whose copies are probably current. Only a hint.
  NodeSet current_at;
  /// From one. A home page has a twin if it was opened on a guess.
  std::uint32_t twin;
  Habits habits;
  Subscription subscription;
  PageKind kind;
  std::uint8_t protection_change;  ///< From the initial protection.
  std::uint8_t moved_to;           ///< The home plus one, or zero while that is the owner.
  std::uint8_t moves;
  /// At the home: the last `streak` changes all came from this node.
  std::uint8_t last_writer;
  std::uint8_t streak;
  bool in_big_array : 1;   ///< Known at the home.
  bool extends_row : 1;    ///< Known at the home: it is in one array of a few pages with the page before.
  bool dirty : 1;          ///< Open for writing in the open interval.
  bool handed_out : 1;     ///< At the owner: some node has had a copy since the page was allocated.
  bool served_blank : 1;   ///< At the home: it was all zeros when it was last handed out, and has had no diff since.
  bool fetching : 1;       ///< Part of a fetch in flight.
  bool fetched_ahead : 1;  ///< A valid copy, kept hidden so that its first use shows.
  bool sealed : 1;         ///< At the home: it holds references, and has a SplitMap.
  bool frozen : 1;         ///< Its home is about to move.
  bool has_bytes : 1;      ///< Away from its home: the memory behind it may not be zeros.
  bool listed : 1;         ///< In the queue for eviction.
};

/// The pages' states, and their protection, of which it counts the changes from one page to the next: each takes one
/// of the kernel's limited mappings. The application gets less than that protection where the Residency says so.
class PageTable final : Residency::Memory {
 public:
  PageTable(const Geometry& geometry, const Limits& limits, NodeId self, Host& host);

  Residency& residency() { return residency_; }
  const Residency& residency() const { return residency_; }

  Page& operator[](PageId page) { return pages_[raw(page)]; }
  const Page& operator[](PageId page) const { return pages_[raw(page)]; }
  NodeId home(PageId page) const {
    const std::uint8_t moved_to = pages_[raw(page)].moved_to;
    return moved_to != 0 ? static_cast<NodeId>(moved_to - 1) : geometry_.owner_of(page);
  }
  bool is_home(PageId page) const { return home(page) == self_; }
  bool is_own(PageId page) const { return own_slice_.contains(page); }
  PageRun slice_around(PageId page) const {
    return {geometry_.first_page_of(geometry_.owner_of(page)), geometry_.pages_per_slice};
  }
  Protection protection(PageId page) const {
    return static_cast<Protection>(pages_[raw(page)].protection_change ^ raw(initial_protection(page)));
  }

  void protect(PageRun run, Protection wanted);
  /// Sorts `pages`, and protects them in as few calls as possible.
  void protect(std::vector<PageId>& pages, Protection wanted);
  /// Runs `action` while the application cannot touch `pages`, which are sorted.
  template <typename Action>
  void while_hidden(std::span<const PageId> pages, Action action) {
    const std::vector<PageRun> runs = hide(pages);
    action();
    for (const PageRun run : runs) residency_.show(run);
  }

  /// The part of a node's slice in which protection has ever changed.
  PageRun used_part(NodeId node) const { return {geometry_.first_page_of(node), used_pages_[raw(node)]}; }
  std::size_t boundaries() const { return boundaries_; }

 private:
  Protection initial_protection(PageId page) const { return is_own(page) ? Protection::write : Protection::none; }
  std::size_t boundaries_around(PageRun run) const;
  bool can_bridge(PageId first, PageId end, Protection wanted) const;
  std::vector<PageRun> hide(std::span<const PageId> pages);

  Protection allowed(PageId page) const override { return protection(page); }
  bool is_at_home(PageId page) const override { return is_home(page); }
  void set_view(PageRun pages, Protection protection) override { host_.protect(pages, protection); }
  void store(PageRun pages, const std::uint8_t* bytes) override;

  Geometry geometry_;
  NodeId self_;
  PageRun own_slice_;
  Host& host_;
  base::SparseArray<Page> pages_;
  std::vector<std::uint32_t> used_pages_;
  std::size_t boundaries_ = 2;  // The two ends of the node's own slice.
  Residency residency_;
};

}  // namespace cojvm::hlrc
