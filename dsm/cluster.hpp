#pragma once

#include <condition_variable>
#include <random>

#include "dsm/event_loop.hpp"
#include "dsm/fault_handler.hpp"
#include "dsm/sharing.hpp"

namespace cojvm::dsm {

/// Connects the page protocol to real memory, faults and messages, when there are several nodes.
///
/// One lock guards the protocol and the transport. A thread that faults or sends takes it and does its own work, which
/// saves a thread switch.
class Cluster final : hlrc::Host {
 public:
  Cluster(const base::Options& options, const WireUp& wire_up, AddressSpace& space, const Topology& topology);

  template <typename Action>
  auto with_sharing(Action action) {
    const std::lock_guard lock(mutex_);
    return action(sharing_);
  }
  template <typename Action>
  auto with_protocol(Action action) {
    const std::lock_guard lock(mutex_);
    return action(sharing_.protocol());
  }

  ProtocolMutex& mutex() { return mutex_; }
  /// For the holder of that.
  hlrc::Protocol& locked_protocol() { return sharing_.protocol(); }

  // As in Node.
  void set_handler(Channel channel, InFaultHandler safety, Handler handler) {
    dispatcher_.set_handler(channel, safety, std::move(handler));
  }
  void start();
  std::uint64_t messages_sent(Channel channel) const { return sharing_.messages_sent(channel); }
  void call_at(Clock::time_point time, std::function<void()> action);
  void help_until(const std::function<bool()>& is_done) { loop_.help_until(is_done, Place::ordinary_code); }
  void pin_homes();
  void set_seal_listener(std::function<void()> listener) { seal_listener_ = std::move(listener); }
  void send_guests_home();

  const ClusterClock& clock() const { return clock_; }
  /// On the first node: ends the other nodes, and then this one with `own_status`.
  [[noreturn]] void shut_down(int own_status);

 private:
  /// A payload's last byte: a Channel, or one of these. No node exits until all expect it.
  enum class Control : std::uint8_t { expect_exit = kChannels, expecting_exit, exit };

  // hlrc::Host.
  std::uint8_t* bytes_of(hlrc::PageId page) override { return space_.reach(page); }
  void protect(hlrc::PageRun pages, hlrc::Protection protection) override { space_.protect(pages, protection); }
  bool is_untouched(hlrc::PageId page) override { return space_.is_untouched(page); }
  void drop_bytes(hlrc::PageRun pages) override { space_.drop(pages); }
  void transmit(NodeId to, base::Bytes message) override;
  void deliver(NodeId from, base::ByteView payload) override;
  void references_leaving(hlrc::PageId page) override { sharing_.references_leaving(page); }
  std::uint64_t split_slots(hlrc::PageId page, unsigned first_slot, std::uint64_t slots) override {
    return sharing_.split_slots(page, first_slot, slots);
  }
  void seals_wanted() override {
    loop_.add_timer({}, seal_listener_);
    loop_.wake();
  }
  void wait_ended() override { wait_has_ended_ = true; }
  void count(hlrc::Event event, std::uint64_t times) override;

  bool resolve_fault(std::uintptr_t address);
  bool receive();
  void admit_later(Transport::Message message);
  void admit(const Transport::Message& message);
  void let_starved_threads_run();
  void publish_in_background();
  void send_control(NodeId to, Control control);
  void on_control(NodeId from, Control control);

  NodeId self_;
  std::uint16_t nodes_;
  bool delays_messages_;
  bool verifies_pages_;
  AddressSpace& space_;
  ClusterClock clock_;
  std::atomic<unsigned> starved_threads_ = 0;

  ProtocolMutex mutex_{space_};
  Transport transport_;
  Sharing sharing_;
  std::function<void()> seal_listener_ = [] {};
  std::condition_variable_any wait_ended_;
  bool wait_has_ended_ = false;
  std::condition_variable_any exit_progressed_;
  unsigned expecting_exit_ = 1;

  // For the thread that is receiving.
  Dispatcher dispatcher_;
  std::vector<Transport::Message> arrived_;
  std::vector<Clock::time_point> delayed_until_;
  std::minstd_rand random_;
  Clock::time_point last_published_;

  FaultHandler fault_handler_;
  EventLoop loop_;  // Last, so that its thread ends first.
};

}  // namespace cojvm::dsm
