#pragma once

#include "base/sparse_array.hpp"
#include "hlrc/host.hpp"

namespace cojvm::hlrc {

/// One node's view of one page. With its protection, this gives the page's state:
///
///     protection | at its home                            | elsewhere
///     none       |                                        | invalid
///     read       | clean, and others may have copies      | a valid copy
///     write      | dirty, or untracked if `dirty` is off  | dirty, with a twin
struct Page {
  std::uint8_t* twin;
  PageKind kind;
  std::uint8_t protection_change;  ///< From the initial protection, so that a zeroed entry is a fresh page.
  /// How many pages to take if a sequential reader or writer faults here next.
  std::uint8_t read_ahead;
  std::uint8_t write_ahead;
  bool dirty : 1;         ///< Written in the open interval.
  bool handed_out : 1;    ///< At the home: some node has had a copy since the page was allocated.
  bool fetching : 1;      ///< Part of a fetch in flight.
  bool has_bytes : 1;     ///< The memory behind the copy may not be zeros.
  bool last_written : 1;  ///< The copy was changed when it was last writable.
};

/// The pages' states, and their protection, of which it counts the changes from one page to the next: each takes one
/// of the kernel's limited mappings.
class PageTable {
 public:
  PageTable(const Geometry& geometry, NodeId self, Host& host);

  Page& operator[](PageId page) { return pages_[raw(page)]; }
  const Page& operator[](PageId page) const { return pages_[raw(page)]; }
  bool is_home(PageId page) const { return geometry_.home_of(page) == self_; }
  Protection protection(PageId page) const {
    return static_cast<Protection>(pages_[raw(page)].protection_change ^ raw(initial_protection(page)));
  }

  /// `run` lies in one slice.
  void protect(PageRun run, Protection wanted);
  /// Sorts `pages`, and protects them in as few calls as possible.
  void protect(std::vector<PageId>& pages, Protection wanted);
  /// Runs `action` while the application cannot touch `pages`, which are sorted.
  template <typename Action>
  void while_hidden(std::span<const PageId> pages, Action action) {
    const std::vector<PageRun> runs = hide(pages);
    action();
    for (const PageRun run : runs) reveal(run);
  }

  /// The part of a node's slice in which protection has ever changed.
  PageRun used_part(NodeId node) const { return {geometry_.first_page_of(node), used_pages_[raw(node)]}; }
  std::size_t boundaries() const { return boundaries_; }
  std::size_t cached_pages() const { return cached_pages_; }

 private:
  Protection initial_protection(PageId page) const { return is_home(page) ? Protection::write : Protection::none; }
  std::size_t boundaries_around(PageRun run) const;
  std::vector<PageRun> hide(std::span<const PageId> pages);
  void reveal(PageRun run);

  Geometry geometry_;
  NodeId self_;
  Host& host_;
  base::SparseArray<Page> pages_;
  std::vector<std::uint32_t> used_pages_;
  std::size_t boundaries_ = 2;  // The two ends of the node's own slice.
  std::size_t cached_pages_ = 0;
};

}  // namespace cojvm::hlrc
