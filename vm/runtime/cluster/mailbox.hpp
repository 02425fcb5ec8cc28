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
  base::Filler<2> filler;
  ServiceId service{};
  ThreadId from{};
  ThreadId to{};  ///< Zero: the sender's proxy.
  Object* object = nullptr;
  Object* exception = nullptr;
};

struct Letter : Envelope {
  base::Bytes bytes;
};

struct Address {
  NodeId node;
  ThreadId thread{};  ///< Zero: the sender's proxy on that node.
  Synchronizes synchronizes = Synchronizes::both_ways;
};

/// Holds one letter: a thread and its partner strictly take turns.
class Mailbox {
 public:
  void deliver(Letter letter);
  Letter receive(JavaThread& owner);
  void visit_roots(const std::function<void(Object*)>& visit);

  /// The nodes where the owner has a proxy, as bits. Only the owner uses it.
  std::uint64_t proxy_nodes = 0;

 private:
  std::mutex mutex_;
  std::condition_variable arrived_;
  std::optional<Letter> letter_;
};

using Service = void (*)(JavaThread& thread, base::WireReader& request, Letter& reply);

/// For static initialisers: all nodes run one build, so they hand out the same ids.
ServiceId register_service(Service service) noexcept;

/// Sends a request and waits for its reply, serving the calls that come back meanwhile.
Letter exchange_letters(JavaThread& thread, Address to, ServiceId service, base::ByteView request);
/// Starts the thread that serves calls when no proxy can be started.
void start_standby_proxy();
/// Ends the proxies of a thread that is ending.
void dismiss_proxies(JavaThread& thread);
/// Unparks or interrupts a thread on any node.
void signal_thread(ThreadId id, LetterKind signal);

/// The handler of the VM's channel.
void deliver_letter(NodeId from, base::ByteView payload);

}  // namespace cojvm::vm
