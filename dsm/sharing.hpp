#pragma once

#include <array>
#include <atomic>

#include "dsm/escapes.hpp"
#include "dsm/slice_owner.hpp"
#include "hlrc/protocol.hpp"

namespace cojvm::dsm {

/// A node's page protocol, with the record of what has left the node through it. It has no threads, locks or sockets,
/// so a real node and a simulated one run the same code. Calls must not overlap, but for `messages_sent`.
///
/// A payload gets its Channel as its last byte.
class Sharing {
 public:
  /// `host` must pass its `references_leaving` and `split_slots` on to this.
  Sharing(const hlrc::Geometry& geometry, const hlrc::Limits& limits, NodeId self, hlrc::Host& host);

  hlrc::Protocol& protocol() { return protocol_; }

  // As in SliceOwner.
  void send(NodeId to, Channel channel, base::Bytes payload, Ordering ordering);
  void send_with_page(NodeId to, Channel channel, base::Bytes payload, std::uintptr_t address);
  std::uint64_t messages_sent(Channel channel) const { return messages_sent_[raw(channel)]; }
  void set_split_finder(SplitFinder finder) { split_finder_ = std::move(finder); }
  void free_pages(std::span<const AddressRange> pages);
  std::vector<AddressRange> free_unshared_pages(std::span<const AddressRange> pages);
  std::vector<std::uintptr_t> take_pages_to_seal();
  void seal_pages(std::vector<SealedPage> pages);
  std::size_t note_escapes_in_guests();
  std::vector<std::uintptr_t> escaped_addresses(std::size_t skip);
  std::size_t forget_escapes(std::size_t first, std::size_t end, const std::function<bool(std::uintptr_t)>& is_dead) {
    return escapes_.forget(first, end, is_dead);
  }

  void references_leaving(hlrc::PageId page);
  std::uint64_t split_slots(hlrc::PageId page, unsigned first_slot, std::uint64_t slots);

  /// For the end of a protocol step: stops the node if its page table is unsound. A large table is verified only at
  /// every so many calls, so that each costs about the same.
  void verify_in_turn();

 private:
  base::Bytes seal(NodeId to, Channel channel, base::Bytes payload);

  Position position_;
  hlrc::Host& host_;
  hlrc::Protocol protocol_;
  Escapes escapes_;
  SplitFinder split_finder_;
  std::array<std::atomic<std::uint64_t>, kChannels> messages_sent_{};
  std::size_t unverified_steps_ = 0;
};

}  // namespace cojvm::dsm
