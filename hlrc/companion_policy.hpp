#pragma once

#include <array>

#include "hlrc/types.hpp"

// What a lock guards lies in a few pages, which each node misses again after each grant. A round trip costs far more
// than a page in a message that goes anyway, so a home sends such pages along with its grants.

namespace cojvm::hlrc {

/// At a home, for one other node.
class CompanionPolicy {
 public:
  /// The node has faulted on the page.
  void on_miss(PageId page) {
    const auto known = std::ranges::find(recent_, page, &Entry::page);
    if (known == recent_.end()) {
      *std::ranges::min_element(recent_, {}, &Entry::last_use) = {page, ++clock_};
      return;
    }
    known->last_use = ++clock_;
    known->trust = std::min<unsigned>(2 * known->trust + 1, kMostSendsPerMiss);
    known->sends_left = known->trust;
  }

  /// Appends the pages that should go with a grant now. They run out, unless a miss shows that they are still wanted.
  void choose(const auto& is_outdated, std::vector<PageId>& pages) {
    for (Entry& entry : recent_) {
      if (entry.sends_left == 0 || !is_outdated(entry.page)) continue;
      --entry.sends_left;
      entry.last_use = ++clock_;
      pages.push_back(entry.page);
    }
  }

 private:
  static constexpr unsigned kMostSendsPerMiss = 15;

  struct Entry {
    PageId page{};
    std::uint64_t last_use = 0;
    unsigned trust = 0;
    unsigned sends_left = 0;
  };

  std::array<Entry, 12> recent_{};
  std::uint64_t clock_ = 0;
};

}  // namespace cojvm::hlrc
