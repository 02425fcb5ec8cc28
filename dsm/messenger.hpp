#pragma once

#include <chrono>
#include <functional>

#include "base/wire.hpp"
#include "dsm/addresses.hpp"

namespace cojvm::dsm {

using Clock = std::chrono::steady_clock;
using hlrc::Ordering;

/// Each layer above has its own stream of messages.
enum class Channel : std::uint8_t { heap, monitors, barriers, vm, watchdog };
inline constexpr std::size_t kChannels = raw(Channel::watchdog) + 1;

/// Runs on the protocol thread or a helper, one at a time. It must neither block nor touch the heap.
using Handler = std::function<void(NodeId from, base::ByteView payload)>;

/// Whether a thread that waits for a page may run a handler meanwhile. fault_handler.hpp says what is safe there.
enum class InFaultHandler : std::uint8_t { unsafe, safe };

/// Messages to the other nodes: all that `threads` and `monitors` know of the cluster. Only slow paths call it.
class Messenger : public Position {
 public:
  using Position::Position;
  virtual ~Messenger() = default;

  /// Call before messages begin to be delivered.
  virtual void set_handler(Channel channel, InFaultHandler safety, Handler handler) = 0;
  /// Queues a message for another node and returns at once; any thread may call it, handlers too. Messages from one
  /// node to another are handled in the order sent.
  virtual void send(NodeId to, Channel channel, base::Bytes payload, Ordering ordering) = 0;
  /// Synchronizes. The receiver is about to use `address`, so its page may travel along.
  virtual void send_with_page(NodeId to, Channel channel, base::Bytes payload, std::uintptr_t address) = 0;
  /// Completes the deferred messages that have been handled here.
  virtual void acquire_deferred() = 0;
  virtual std::uint64_t messages_sent(Channel channel) const = 0;

  /// With several nodes: runs `action` then, under the rules for a Handler, and never in the fault handler.
  virtual void call_at(Clock::time_point time, std::function<void()> action) = 0;
  /// The time by which `call_at` goes.
  virtual Clock::time_point now() const = 0;

  /// For a thread that is about to sleep until a message has had its effect: does the protocol thread's work for a
  /// moment, which saves waking both. May return before `is_done`. The caller holds no lock that a handler takes.
  virtual void help_until(const std::function<bool()>& is_done) = 0;
};

}  // namespace cojvm::dsm
