#pragma once

#include "hlrc/page_table.hpp"

namespace cojvm::hlrc {

/// Splitting a mapping and joining it again costs about as much as twinning or fetching so many pages.
inline constexpr std::uint32_t kPagesPerSplit = 8;

/// Guesses when the short gaps between pages had better change their protection along with them. Each method may add
/// such gaps to `pages`, and then sorts them. What is safe is the caller's to say: no page is added unless `is_safe`.
class GapPolicy {
 public:
  GapPolicy(const PageTable& pages, const Limits& limits) : pages_(pages), few_pages_(limits.few_pages) {}

  /// For copies that are to be invalidated. Many are likely to be fetched together, and then a few more do not matter.
  void widen_outdated(std::vector<PageId>& pages, const auto& is_safe) const {
    if (pages.size() <= few_pages_) return;
    fill(pages, [&](PageId id) { return is_safe(id) && pages_.residency().limit(id) == Protection::write; });
  }
  /// For home pages that are to become read-only. Outside big arrays, a gap holds something else, with its own writers.
  void widen_protected(std::vector<PageId>& pages, const auto& is_safe) const {
    fill(pages, [&](PageId id) { return is_safe(id) && pages_[id].in_big_array; });
  }
  /// For pages that are to be opened for writing. They may grow to `most_after_widening`.
  static void widen_opened(std::vector<PageId>& pages, const auto& is_safe) {
    if (pages.size() > 1) fill(pages, is_safe);
  }
  static std::size_t most_after_widening(std::size_t pages) { return pages * (kPagesPerSplit + 1); }

 private:
  static void fill(std::vector<PageId>& pages, const auto& fits) {
    sort_without_repeats(pages);
    const std::size_t count = pages.size();
    for (std::size_t index = 1; index < count; ++index) {
      const PageId first = pages[index - 1] + 1;
      const PageId end = pages[index];
      if (raw(end) - raw(first) > kPagesPerSplit) continue;
      PageId page = first;
      while (page < end && fits(page)) ++page;
      for (PageId gap = first; page == end && gap < end; ++gap) pages.push_back(gap);
    }
    if (pages.size() != count) std::ranges::sort(pages);
  }

  const PageTable& pages_;
  std::size_t few_pages_;
};

}  // namespace cojvm::hlrc
