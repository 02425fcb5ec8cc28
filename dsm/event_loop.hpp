#pragma once

#include <atomic>
#include <map>
#include <thread>

#include "dsm/dispatcher.hpp"
#include "dsm/protocol_mutex.hpp"
#include "dsm/transport.hpp"

namespace cojvm::dsm {

/// Decides which thread receives, and when it polls or sleeps. It knows nothing of pages.
///
/// The protocol thread receives, and runs handlers and timers without the protocol's lock. Waking a thread costs more
/// than most messages do, so a thread that waits for one stands in for it as a helper, for a moment.
class EventLoop {
 public:
  /// Takes in what the transport has, under the protocol's lock. False if nothing happened. Its calls, the
  /// dispatcher's and the timers' never overlap.
  using Receive = std::function<bool()>;

  /// `cores` are whole ones, for this node alone.
  EventLoop(ProtocolMutex& mutex, Transport& transport, Dispatcher& dispatcher, unsigned cores, Receive receive);
  ~EventLoop();

  /// Starts the protocol thread.
  void start();
  /// As in Messenger.
  void help_until(const std::function<bool()>& is_done, Place place);

  // The caller of these two holds the protocol's lock. One that is not run by the loop follows the first with the
  // second.
  void add_timer(Clock::time_point time, std::function<void()> action) { timers_.emplace(time, std::move(action)); }
  void wake();

 private:
  enum class Rest : std::uint8_t { awake, until_event, standing_by };

  void run();
  bool timed_work();
  bool work(Place place);
  bool run_timer();
  Clock::duration time_to_next_timer() const;
  bool poll();
  void sleep();
  bool is_helped() const;
  void end_help(Clock::time_point start, bool is_done);

  ProtocolMutex& mutex_;
  Transport& transport_;
  Dispatcher& dispatcher_;
  unsigned cores_;
  Receive receive_;
  int wake_descriptor_;
  std::atomic<bool> is_started_ = false;
  std::atomic<bool> stopping_ = false;
  std::atomic<bool> has_helper_ = false;
  std::atomic<Clock::time_point> helper_expected_until_{};
  bool failed_to_arm_ = false;  // Since the protocol thread last worked or slept.

  std::mutex receiver_mutex_;  // Taken before the protocol's lock, which guards the rest:
  Rest rest_ = Rest::awake;
  Clock::time_point last_help_end_;
  unsigned quick_helps_ = 0;
  std::multimap<Clock::time_point, std::function<void()>> timers_;

  std::thread thread_;
};

}  // namespace cojvm::dsm
