#pragma once

#include "hlrc/page_table.hpp"

// A page of primitives that other nodes fetch again right after each of the home's changes, such as a stencil's
// boundary, had better be sent to them unasked. Nothing shows whether they still read it, so the updates run out, and a
// fetch earns more. This only guesses: updates.cpp keeps every update safe.

namespace cojvm::hlrc {

/// For pages whose home is here.
class UpdatePolicy {
 public:
  UpdatePolicy(PageTable& pages, const Limits& limits) : pages_(pages), limits_(limits) {}

  void on_fetch(std::span<const PageId> pages);
  /// Another node has written the page, or its home has moved.
  void cancel(PageId id) { pages_[id].subscription = {}; }

  // As an interval closes, in this order.

  /// Whether a dirty page should stay open, with so many chosen before it.
  bool should_keep_open(PageId id, std::size_t chosen) const;
  void on_not_kept_open(PageId id) { pages_[id].subscription.idle_intervals = 0; }
  void on_unchanged(PageId id) { ++pages_[id].subscription.idle_intervals; }
  void on_update_sent(PageId id);
  void on_home_pages_changed() { ++busy_intervals_; }

 private:
  PageTable& pages_;
  Limits limits_;
  std::uint8_t busy_intervals_ = 0;  // Those in which a home page changed.
};

}  // namespace cojvm::hlrc
