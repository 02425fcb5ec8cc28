#pragma once

#include <utility>

#include "hlrc/types.hpp"

namespace cojvm::hlrc {

/// At a home, for one reader: whether to send the numbers around a page that it misses. If the home changes most of
/// them before the next such miss, they were sent in vain, and guessing pauses for twice as long as the last time.
class NeighbourPolicy {
 public:
  bool should_guess() {
    if (pause_left_ == 0) return true;
    --pause_left_;
    return false;
  }

  void on_guessed(std::vector<PageId> pages) {
    if (pages.empty()) return;
    if (!guessed_.empty()) pause_ = 0;
    guessed_ = std::move(pages);
    outdated_ = 0;
  }

  /// `changed` is sorted.
  void on_changed(std::span<const PageId> changed) {
    outdated_ += std::erase_if(guessed_, [&](PageId page) { return std::ranges::binary_search(changed, page); });
    if (outdated_ <= guessed_.size()) return;
    guessed_.clear();
    outdated_ = 0;
    pause_left_ = pause_ = std::clamp(2 * pause_, kShortestPause, kLongestPause);
  }

 private:
  /// In misses.
  static constexpr unsigned kShortestPause = 2, kLongestPause = 128;

  /// Those of the latest guess that are still current.
  std::vector<PageId> guessed_;
  std::size_t outdated_ = 0;
  unsigned pause_ = 0;
  unsigned pause_left_ = 0;
};

}  // namespace cojvm::hlrc
