#pragma once

#include <array>
#include <atomic>
#include <condition_variable>
#include <deque>
#include <map>
#include <mutex>
#include <random>
#include <thread>

#include "dsm/address_space.hpp"
#include "dsm/escapes.hpp"
#include "dsm/fault_handler.hpp"
#include "dsm/transport.hpp"
#include "hlrc/protocol.hpp"

namespace cojvm::dsm {

/// Drives the page protocol when there are several nodes.
///
/// One lock guards the protocol and the transport. A thread that faults or sends takes it and does its own work, which
/// saves a thread switch. The protocol thread receives, and runs handlers and timers without the lock. Waking a thread
/// costs more than most messages do, so a thread that waits for one stands in for it as a helper, for a moment.
class Cluster final : hlrc::Host {
 public:
  using Clock = std::chrono::steady_clock;
  /// A thread started from the fault handler would inherit its blocked signals, so few handlers may run there.
  enum class Place : std::uint8_t { ordinary_code, fault_handler };

  Cluster(const base::Options& options, const WireUp& wire_up, AddressSpace& space, const Topology& topology);
  ~Cluster() override;

  void set_handler(Channel channel, Handler handler) { handlers_[raw(channel)] = std::move(handler); }
  void start();
  void send(NodeId to, Channel channel, base::Bytes payload, Ordering ordering, std::optional<hlrc::PageId> wanted);
  std::uint64_t messages_sent(Channel channel) const { return messages_sent_[raw(channel)]; }
  void call_at(Clock::time_point time, std::function<void()> action);
  const ClusterClock& clock() const { return clock_; }
  void help_until(const std::function<bool()>& is_done, Place place);

  template <typename Action>
  auto with_protocol(Action action) {
    const std::lock_guard lock(mutex_);
    return action(protocol_);
  }
  void let_homes_move(bool allowed);
  std::vector<std::uintptr_t> escaped_addresses(std::size_t skip);
  void forget_escapes(const std::function<bool(std::uintptr_t)>& is_dead);

  /// On the first node: ends the other nodes, and then this one with `own_status`.
  [[noreturn]] void shut_down(int own_status);

 private:
  /// A payload's last byte: a Channel, or one of these. No node exits until all expect it.
  enum class Control : std::uint8_t { expect_exit = raw(Channel::watchdog) + 1, expecting_exit, exit };
  static constexpr std::size_t kChannels = raw(Control::expect_exit);

  /// Its holder is privileged.
  class ProtocolMutex {
   public:
    explicit ProtocolMutex(const AddressSpace& space) : space_(space) {}
    void lock() {
      mutex_.lock();
      space_.set_privileged(true);
    }
    void unlock() {
      space_.set_privileged(false);
      mutex_.unlock();
    }

   private:
    const AddressSpace& space_;
    std::mutex mutex_;
  };
  struct Delivery {
    NodeId from;
    base::Bytes payload;
  };

  // hlrc::Host.
  std::uint8_t* bytes_of(hlrc::PageId page) override { return space_.writable(page); }
  void protect(hlrc::PageRun pages, hlrc::Protection protection) override { space_.protect(pages, protection); }
  bool is_untouched(hlrc::PageId page) override { return space_.is_untouched(page); }
  void drop_bytes(hlrc::PageRun pages) override { space_.drop(pages); }
  void transmit(NodeId to, base::Bytes message) override;
  void deliver(NodeId from, base::ByteView payload) override;
  void references_leaving(hlrc::PageId page) override;
  void wait_ended() override { wait_has_ended_ = true; }
  void count(hlrc::Event event, std::uint64_t times) override;

  bool resolve_fault(std::uintptr_t address);
  void send_control(NodeId to, Control control);
  void on_control(NodeId from, Control control);

  // protocol_thread.cpp.
  void run();
  bool timed_work();
  bool work(Place place);
  bool poll();
  bool receive();
  bool run_handlers(Place place);
  bool is_helped() const;
  void end_help(Clock::time_point start, bool is_done);
  void admit(const Transport::Message& message);
  bool run_timers();
  void publish_in_background();
  void let_starved_threads_run();
  void sleep();
  void wake_protocol_thread();

  NodeId self_;
  std::uint16_t nodes_;
  bool delays_messages_;
  unsigned cores_;  // Whole ones, for this node alone.
  AddressSpace& space_;
  std::array<Handler, kChannels> handlers_;
  std::array<std::atomic<std::uint64_t>, kChannels> messages_sent_{};
  ClusterClock clock_;
  std::atomic<unsigned> starved_threads_ = 0;
  std::atomic<bool> is_started_ = false;
  std::atomic<bool> stopping_ = false;
  int wake_descriptor_;
  bool failed_to_arm_ = false;  // Since the protocol thread last worked or slept.

  ProtocolMutex mutex_{space_};
  Transport transport_;
  hlrc::Protocol protocol_;
  Escapes escapes_;
  std::condition_variable_any wait_ended_;
  bool wait_has_ended_ = false;
  enum class Rest : std::uint8_t { awake, until_event, standing_by } rest_ = Rest::awake;
  std::atomic<bool> has_helper_ = false;
  std::atomic<Clock::time_point> helper_expected_until_{};
  Clock::time_point last_help_end_;
  unsigned quick_helps_ = 0;
  std::multimap<Clock::time_point, std::function<void()>> timers_;
  std::condition_variable_any exit_progressed_;
  unsigned expecting_exit_ = 1;

  std::mutex receiver_mutex_;  // Taken first. For the rest:
  std::vector<Transport::Message> arrived_;
  std::deque<Delivery> deliveries_;
  std::vector<Clock::time_point> delayed_until_;
  std::minstd_rand random_;
  Clock::time_point last_published_;

  FaultHandler fault_handler_;
  std::thread thread_;
};

}  // namespace cojvm::dsm
