#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <span>
#include <vector>

#include "base/ids.hpp"

namespace cojvm::hlrc {

enum class PageId : std::uint32_t {};
constexpr PageId operator+(PageId page, std::uint32_t count) { return PageId{raw(page) + count}; }
constexpr PageId& operator++(PageId& page) { return page = page + 1; }

struct PageRun {
  PageId first;
  std::uint32_t count;

  PageId end() const { return first + count; }
  bool contains(PageId page) const { return page >= first && page < end(); }
};

/// Joins neighbours. `pages` is sorted, without repeats.
inline std::vector<PageRun> runs_of(std::span<const PageId> pages) {
  std::vector<PageRun> runs;
  for (const PageId page : pages) {
    if (runs.empty() || runs.back().end() != page) runs.push_back({page, 0});
    ++runs.back().count;
  }
  return runs;
}

inline void sort_without_repeats(std::vector<PageId>& pages) {
  std::ranges::sort(pages);
  pages.erase(std::unique(pages.begin(), pages.end()), pages.end());
}

/// A bit for each node.
using NodeSet = std::uint64_t;
constexpr NodeSet only(NodeId node) { return NodeSet{1} << raw(node); }

/// What a page holds, which fixes the width of the slots that diffs compare and store.
enum class PageKind : std::uint8_t { unused, bytes1, bytes2, bytes4, bytes8, references };

/// For a page of references, a bit for each slot: whether its halves are different variables.
using SplitMap = std::vector<std::uint64_t>;

enum class Protection : std::uint8_t { none, read, write };

/// What a message does for the order of memory accesses.
enum class Ordering : std::uint8_t {
  plain,
  /// A release on the sender and an acquire on the receiver: all that happened before the send is visible by the time
  /// of delivery.
  synchronizing,
  /// A release. The receiver acquires when it chooses, at the latest with the sender's next notices.
  deferred,
};

/// Counts the intervals that one node has closed. Zero is before the first.
using Interval = std::uint64_t;

/// An interval for each node.
class VectorTime {
 public:
  explicit VectorTime(unsigned nodes) : intervals_(nodes) {}

  Interval& operator[](NodeId node) { return intervals_[raw(node)]; }
  Interval operator[](NodeId node) const { return intervals_[raw(node)]; }
  std::span<Interval> entries() { return intervals_; }
  std::span<const Interval> entries() const { return intervals_; }

  void raise(NodeId node, Interval interval) { (*this)[node] = std::max((*this)[node], interval); }
  void merge(const VectorTime& other) {
    for (std::size_t i = 0; i < intervals_.size(); ++i) intervals_[i] = std::max(intervals_[i], other.intervals_[i]);
  }
  bool covers(const VectorTime& other) const {
    return std::equal(intervals_.begin(), intervals_.end(), other.intervals_.begin(),
                      [](Interval mine, Interval theirs) { return mine >= theirs; });
  }

 private:
  std::vector<Interval> intervals_;
};

/// The shared address space: one slice of pages per node.
struct Geometry {
  std::uint16_t nodes;
  std::uint32_t page_bytes;  ///< A multiple of 512.
  std::uint32_t pages_per_slice;
  std::uint64_t base_address;

  std::uint32_t page_count() const { return nodes * pages_per_slice; }
  PageId first_page_of(NodeId node) const { return PageId{raw(node) * pages_per_slice}; }
  /// The node that allocates from the page, and is its first home.
  NodeId owner_of(PageId page) const { return static_cast<NodeId>(raw(page) / pages_per_slice); }
  /// False only for values that cannot be references.
  bool may_be_reference(std::uint64_t value) const {
    return value - base_address < std::uint64_t{page_count()} * page_bytes;
  }
};

struct Limits {
  /// Changes of protection between neighbouring pages. Closing an interval may add half as many again.
  std::size_t boundaries = 30'000;
  /// Pages with memory behind them that are not at home here. At least twice `batch_pages`.
  std::size_t cached_pages = std::numeric_limits<std::size_t>::max();
  /// An interval closes early at so many twins. If that does not help, the number doubles, up to `most_twins`.
  std::size_t twins = 16'384;
  std::size_t most_twins = twins;
  /// The most that one fault fetches or opens for writing.
  std::uint32_t batch_pages = 128;
  /// More than this at once is bulk data, which is handled more coarsely.
  std::uint32_t few_pages = 64;
  /// A smaller diff gives its writer no claim to a page of references.
  std::uint32_t least_claiming_bytes = 128;
};

}  // namespace cojvm::hlrc
