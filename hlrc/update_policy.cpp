#include "hlrc/update_policy.hpp"

#include <utility>

namespace cojvm::hlrc {
namespace {

// Intervals with changes at this home, between two fetches that count as prompt.
constexpr std::uint8_t kPromptIntervals = 2;
// From the second prompt fetch in a row, each doubles the updates, from four.
constexpr std::uint8_t kMostPromptFetches = 6;
// Comparing a page so many times costs less than protecting it and taking a fault.
constexpr std::uint8_t kMostIdleIntervals = 16;

}  // namespace

void UpdatePolicy::on_fetch(std::span<const PageId> pages) {
  if (pages.size() > limits_.batch_pages / 2) return;  // Bulk data gains little, and would crowd out the boundaries.
  for (const PageId id : pages) {
    Subscription& subscription = pages_[id].subscription;
    const std::uint8_t age = busy_intervals_ - std::exchange(subscription.served_at, busy_intervals_);
    if (age == 0 || pages_[id].kind == PageKind::references) continue;
    const unsigned in_a_row = age <= kPromptIntervals ? subscription.prompt_fetches + 1 : 0;
    subscription.prompt_fetches = std::min<unsigned>(in_a_row, kMostPromptFetches);
    subscription.updates_left = subscription.prompt_fetches >= 2 ? 1 << subscription.prompt_fetches : 0;
  }
}

bool UpdatePolicy::should_keep_open(PageId id, std::size_t chosen) const {
  const Subscription& subscription = pages_[id].subscription;
  const std::size_t most = std::min<std::size_t>(limits_.twins / 2, 2 * limits_.batch_pages);
  return subscription.updates_left != 0 && subscription.idle_intervals != kMostIdleIntervals && chosen < most;
}

void UpdatePolicy::on_update_sent(PageId id) {
  Subscription& subscription = pages_[id].subscription;
  subscription.idle_intervals = 0;
  --subscription.updates_left;
  subscription.served_at = busy_intervals_ + 1;  // The closing interval is yet to be counted.
}

}  // namespace cojvm::hlrc
