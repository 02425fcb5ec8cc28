#pragma once

#include <map>

#include "dsm/dispatcher.hpp"
#include "dsm/sharing.hpp"
#include "dsm/slice_owner.hpp"
#include "tests/hlrc/fibers.hpp"
#include "tests/hlrc/runtime_simulation.hpp"

// What `threads`, `heap` and `monitors` stand on in a simulation, in the place of dsm::Node.
//
// Every node has memory of its own for the whole heap, which the simulated program reaches through `Site::reach`. The
// allocator and the collector use plain pointers, but only into their own slice. So each slice is also mapped at its
// real address, from its owner's memory and with its owner's protection, and takes real faults.

namespace cojvm::test {

class World;

/// One simulated node.
class Site final : public dsm::SliceOwner, hlrc::Host {
 public:
  Site(World& world, const hlrc::Limits& limits, NodeId self);

  /// This node's bytes for an address, once its protection allows the access. Valid until the thread yields.
  std::uint8_t* reach(std::uintptr_t address, hlrc::Protection needed);
  /// Waits until a fault has been dealt with.
  void fault(std::uintptr_t address);

  // For the world.
  void receive(NodeId from, base::ByteView message);
  bool run_handlers() { return dispatcher_.run(dsm::Place::ordinary_code); }
  void publish() { sharing_.protocol().publish(); }

  // dsm::Messenger.
  void set_handler(dsm::Channel channel, dsm::InFaultHandler safety, dsm::Handler handler) override;
  void send(NodeId to, dsm::Channel channel, base::Bytes payload, dsm::Ordering ordering) override;
  void send_with_page(NodeId to, dsm::Channel channel, base::Bytes payload, std::uintptr_t address) override;
  void acquire_deferred() override;
  std::uint64_t messages_sent(dsm::Channel channel) const override { return sharing_.messages_sent(channel); }
  void call_at(dsm::Clock::time_point time, std::function<void()> action) override;
  dsm::Clock::time_point now() const override;
  void help_until(const std::function<bool()>& is_done) override;

  // dsm::SliceOwner.
  unsigned cluster_cores() const override { return node_count(); }
  std::int64_t nano_time() const override { return now().time_since_epoch().count(); }
  void set_split_finder(dsm::SplitFinder finder) override { sharing_.set_split_finder(std::move(finder)); }
  void allocate_pages(dsm::AddressRange pages, hlrc::PageKind kind) override;
  void free_pages(std::span<const dsm::AddressRange> pages) override;
  std::vector<dsm::AddressRange> free_unshared_pages(std::span<const dsm::AddressRange> pages) override;
  void drop_pages(dsm::AddressRange pages) override { drop_bytes(dsm::pages_of(pages)); }
  void pin_homes() override;
  void unpin_homes() override { sharing_.protocol().unpin_homes(); }
  void set_seal_listener(std::function<void()> listener) override { seal_listener_ = std::move(listener); }
  std::vector<std::uintptr_t> take_pages_to_seal() override { return sharing_.take_pages_to_seal(); }
  void seal_pages(std::vector<dsm::SealedPage> pages) override;
  void send_guests_home() override;
  void unseal_all() override { sharing_.protocol().unseal_all(); }
  std::size_t note_escapes_in_guests() override;
  std::vector<std::uintptr_t> escaped_addresses(std::size_t skip) override;
  std::size_t forget_escapes(std::size_t first, std::size_t end,
                             const std::function<bool(std::uintptr_t)>& is_dead) override {
    return sharing_.forget_escapes(first, end, is_dead);
  }

 private:
  // hlrc::Host.
  std::uint8_t* bytes_of(hlrc::PageId page) override { return memory_ + raw(page) * dsm::kPageBytes; }
  void protect(hlrc::PageRun pages, hlrc::Protection protection) override;
  bool is_untouched(hlrc::PageId /*page*/) override { return false; }
  void drop_bytes(hlrc::PageRun pages) override;
  void transmit(NodeId to, base::Bytes message) override;
  void deliver(NodeId from, base::ByteView payload) override { dispatcher_.add(from, payload); }
  void references_leaving(hlrc::PageId page) override;
  std::uint64_t split_slots(hlrc::PageId page, unsigned first_slot, std::uint64_t slots) override;
  void seals_wanted() override { call_at(now(), seal_listener_); }
  void wait_ended() override {}
  void count(hlrc::Event event, std::uint64_t times) override;

  World& world_;
  std::uint8_t* memory_ = nullptr;
  dsm::Sharing sharing_;
  dsm::Dispatcher dispatcher_;
  std::function<void()> seal_listener_;
  bool is_marking_ = false;  // It has asked for the escapes in this collection.
};

/// The nodes, the channels between them, and time. There is one in a process.
class World {
 public:
  World(Dice& dice, std::uint16_t nodes, Defect defect, Tallies& tallies);

  /// Goes on until `is_done`. Throws a Violation if nothing can happen any more, or if it takes too long.
  void run(const std::function<bool()>& is_done);

  void transmit(NodeId from, NodeId to, base::Bytes message);
  void call_at(Fibers::Time time, std::function<void()> action) { timers_.emplace(time, std::move(action)); }

  Dice& dice;
  const Defect defect;
  Tallies& tallies;
  const hlrc::Geometry geometry;
  Fibers fibers{dice};
  std::deque<Site> sites;

 private:
  struct Wire {
    std::deque<base::Bytes> messages;
    unsigned percent_speed;
  };

  bool step();
  void deliver_one();

  std::vector<Wire> wires_;  // By sender, then by receiver.
  std::vector<unsigned> busy_wires_;
  std::multimap<Fibers::Time, std::function<void()>> timers_;
  unsigned delivery_percent_;
};

}  // namespace cojvm::test
