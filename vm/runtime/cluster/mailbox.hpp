#pragma once

// The messages behind calls.hpp, and signals to threads on other nodes.

#include <condition_variable>
#include <mutex>
#include <optional>

#include "base/wire.hpp"
#include "vm/runtime/java_thread.hpp"

namespace cojvm::vm {

enum class ServiceId : std::uint32_t {};
enum class LetterKind : std::uint8_t { request, reply, dismissal, unpark, interrupt };

/// Which of a call's two messages carry a release and an acquire. One that carries an exception always does.
enum class Synchronizes : std::uint8_t { both_ways, on_reply, never };

struct Envelope {
  LetterKind kind = LetterKind::reply;
  Synchronizes synchronizes = Synchronizes::both_ways;
  NodeId whereabouts{};  ///< Of the thread's Java code, from now on.
  ServiceId service{};
  ThreadId thread{};
  /// The nodes on which the thread has a carrier, as bits.
  std::uint64_t carriers = 0;
  Object* object = nullptr;
  Object* exception = nullptr;
};

struct Letter : Envelope {
  NodeId sender{};  ///< In one that has been received.
  base::Bytes bytes;
  bool has_permit = false;
};

struct Address {
  NodeId node;
  Synchronizes synchronizes = Synchronizes::both_ways;
  /// For a request that synchronizes: an object that its receiver is about to use, whose page may travel along.
  const Object* subject = nullptr;
};

/// Holds one letter: a thread's carriers strictly take turns.
class Mailbox {
 public:
  void deliver(Letter letter);
  Letter receive(JavaThread& owner);
  /// If an unread letter brings the thread to this node, adds a permit to it. False if not.
  bool leave_permit();
  void visit_roots(const std::function<void(Object*)>& visit);

  /// As in an Envelope. Only the owner uses it.
  std::uint64_t carriers = 0;

 private:
  std::mutex mutex_;
  std::condition_variable arrived_;
  std::optional<Letter> letter_;
};

using Service = void (*)(JavaThread& thread, base::WireReader& request, Letter& reply);

/// For static initialisers: all nodes run one build, so they hand out the same ids.
ServiceId register_service(Service service) noexcept;

/// Sends a request to the thread's carrier on another node and waits for the reply, serving the calls that come
/// meanwhile.
Letter exchange_letters(JavaThread& thread, Address to, ServiceId service, base::ByteView request);
/// The same for a call that the thread has to wait for. Throws what the service throws.
Letter call_service(JavaThread& thread, Address to, ServiceId service, base::ByteView request);
/// Starts the thread that serves calls when no proxy can be started.
void start_standby_proxy();
/// Ends the other carriers of a thread that is ending.
void dismiss_carriers(JavaThread& thread);
/// Unparks or interrupts a thread, wherever it runs.
void signal_thread(ThreadId id, LetterKind signal);

/// The handler of the VM's channel.
void deliver_letter(NodeId from, base::ByteView payload);

}  // namespace cojvm::vm
