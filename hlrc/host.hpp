#pragma once

#include "base/wire.hpp"
#include "hlrc/types.hpp"

namespace cojvm::hlrc {

enum class Event : std::uint8_t {
  page_fetched,
  twin_made,
  diff_sent,
  notice_received,
  fetch_overtaken,
  cache_shed,
  page_evicted,
  page_pushed,
  home_moved,
  array_diff_sent,
  array_bytes_sent,
  page_updated,
  acquired,
};

/// The world around one node's Protocol. No call may come back into the Protocol.
class Host {
 public:
  virtual ~Host() = default;

  /// The page's bytes, in a view that is always writable.
  virtual std::uint8_t* bytes_of(PageId page) = 0;
  /// Changes the application's view. On return, every store that the old protection allowed is visible.
  /// At first the node's own slice is writable and the rest inaccessible.
  virtual void protect(PageRun pages, Protection protection) = 0;
  /// True only if the page is all zeros, judged without giving it memory.
  virtual bool is_untouched(PageId page) = 0;
  /// Frees the pages' memory, leaving zeros.
  virtual void drop_bytes(PageRun pages) = 0;

  /// Messages between two nodes must arrive in order.
  virtual void transmit(NodeId to, base::Bytes message) = 0;
  /// Hands over what another node gave to `Protocol::send`.
  virtual void deliver(NodeId from, base::ByteView payload) = 0;
  /// Other nodes are about to learn of the references in this page, which no thread can write just now.
  virtual void references_leaving(PageId page) = 0;
  /// For a page of references of the own slice that is not sealed. `slots` has a bit for each slot from `first_slot` on
  /// of which another node has changed one half. Returns the bits of those whose halves are different variables.
  virtual std::uint64_t split_slots(PageId page, unsigned first_slot, std::uint64_t slots) = 0;
  /// `Protocol::take_pages_to_seal` has enough for the trouble.
  virtual void seals_wanted() = 0;
  /// `Protocol::is_pending` or `Protocol::is_moving_homes` may have turned false.
  virtual void wait_ended() = 0;
  virtual void count(Event event, std::uint64_t times) = 0;
};

}  // namespace cojvm::hlrc
