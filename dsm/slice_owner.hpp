#pragma once

#include <span>
#include <vector>

#include "dsm/messenger.hpp"

namespace cojvm::dsm {

/// Leads from an address in a page of references of the own slice to its bytes, without a fault.
using HomeReader = std::function<const std::uint8_t*(std::uintptr_t address)>;
/// As hlrc::Host::split_slots, for the slots from an address on. It runs under the protocol's lock.
using SplitFinder = std::function<std::uint64_t(std::uintptr_t first, std::uint64_t slots, const HomeReader& bytes_at)>;

struct SealedPage {
  std::uintptr_t address;
  hlrc::SplitMap split_slots;
};

/// What `heap` knows of the cluster: messages, and the pages of the node's own slice. Only slow paths call it.
class SliceOwner : public Messenger {
 public:
  using Messenger::Messenger;

  /// The cluster's cores, each counted once, and at least one per node.
  virtual unsigned cluster_cores() const = 0;
  /// A monotonic clock that never runs backwards along a happens-before edge.
  virtual std::int64_t nano_time() const = 0;

  /// Call before messages are delivered.
  virtual void set_split_finder(SplitFinder finder) = 0;
  /// Tells the protocol what whole pages of the own slice are about to hold.
  virtual void allocate_pages(AddressRange pages, hlrc::PageKind kind) = 0;
  /// Withdraws other nodes' copies of whole pages of the own slice. Every node must have pinned the homes, and no node
  /// may use the pages again until it has handled a later message from this one.
  virtual void free_pages(std::span<const AddressRange> pages) = 0;
  /// Frees those of the pages that no other node has had, and returns the others, in the same order.
  virtual std::vector<AddressRange> free_unshared_pages(std::span<const AddressRange> pages) = 0;
  /// Gives the memory of free pages back to the system, leaving zeros.
  virtual void drop_pages(AddressRange pages) = 0;
  /// Unmaps what the protocol has mapped a second time, which the system would else count twice for good.
  virtual void drop_second_mappings() {}

  /// Between these two, the node moves no home. The first waits for a move that the node has begun.
  virtual void pin_homes() = 0;
  virtual void unpin_homes() = 0;

  // With several nodes, for pages of references; see hlrc::Protocol.
  /// The listener runs as a timer does. Set it before messages are delivered.
  virtual void set_seal_listener(std::function<void()> listener) = 0;
  virtual std::vector<std::uintptr_t> take_pages_to_seal() = 0;
  virtual void seal_pages(std::vector<SealedPage> pages) = 0;
  /// While the homes are pinned: waits until this node has sent off all guest pages.
  virtual void send_guests_home() = 0;
  virtual void unseal_all() = 0;
  /// While no thread stores references: counts what the guest pages refer to as escaped. Returns their bytes.
  virtual std::size_t note_escapes_in_guests() = 0;

  /// With several nodes: sends off the node's writes, and lists the addresses in the own slice that other nodes may
  /// know, because they were in a page, diff or message that left. The list grows at its end; this leaves out the first
  /// `skip`.
  virtual std::vector<std::uintptr_t> escaped_addresses(std::size_t skip) = 0;
  /// Takes some out of a part of the list, and returns where that part ends then.
  virtual std::size_t forget_escapes(std::size_t first, std::size_t end,
                                     const std::function<bool(std::uintptr_t)>& is_dead) = 0;
};

}  // namespace cojvm::dsm
