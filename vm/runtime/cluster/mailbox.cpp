#include "vm/runtime/cluster/mailbox.hpp"

#include <deque>
#include <unordered_map>

#include "base/counters.hpp"
#include "dsm/topology.hpp"
#include "vm/runtime/exceptions.hpp"
#include "vm/runtime/vm.hpp"

namespace cojvm::vm {
namespace {

base::Counter remote_calls("remote_calls");
base::Counter remote_call_nanoseconds("remote_call_nanoseconds");

std::vector<Service>& services() {
  static std::vector<Service> all;
  return all;
}

bool is_synchronizing(const Envelope& envelope) {
  if (envelope.kind == LetterKind::reply)
    return envelope.synchronizes != Synchronizes::never || envelope.exception != nullptr;
  return envelope.kind != LetterKind::dismissal && envelope.synchronizes == Synchronizes::both_ways;
}

void post(NodeId node, const Envelope& envelope, base::ByteView bytes) {
  base::WireWriter out;
  out.put(envelope).append(bytes.data(), bytes.size());
  the_vm.node->send(node, dsm::Channel::vm, out.take(),
                    is_synchronizing(envelope) ? dsm::Ordering::synchronizing : dsm::Ordering::plain);
}

Letter answer(JavaThread& thread, const Letter& request) {
  Letter reply{
      {.kind = LetterKind::reply, .synchronizes = request.synchronizes, .from = thread.id, .to = request.from}};
  base::WireReader in(request.bytes);
  COJVM_CHECK(raw(request.service) < services().size(), "a call of the unknown service {}", raw(request.service));
  guarded([&] { services()[raw(request.service)](thread, in, reply); });
  reply.exception = take_exception(thread);
  return reply;
}

void post_reply(const Letter& reply) { post(node_of(reply.to), reply, reply.bytes); }

/// Serves requests until a letter of another kind arrives.
Letter serve_until_answered(JavaThread& thread) {
  for (;;) {
    Letter letter = thread.mailbox->receive(thread);
    if (letter.kind != LetterKind::request) return letter;
    post_reply(answer(thread, letter));
  }
}

void become_proxy(JavaThread& thread, ThreadId principal, const std::shared_ptr<Mailbox>& mailbox) {
  dsm::set_duty(dsm::Duty::serving);
  thread.principal = principal;
  with_thread(thread.id, [&](JavaThread& self) { self.mailbox = mailbox; });
}

/// The node's proxies. While the system has no thread to give, a standby serves the callers that have none, one request
/// at a time. It may be held up in a native method, so those who wait for it also keep trying for a proxy of their own.
class Proxies {
 public:
  void deliver(Letter letter) {
    const ThreadId principal = letter.from;
    const std::lock_guard lock(mutex_);
    if (letter.kind == LetterKind::dismissal) {
      if (const auto entry = mailboxes_.extract(principal)) entry.mapped()->deliver(std::move(letter));
      return;
    }
    const auto [entry, is_new] = mailboxes_.try_emplace(principal);
    if (is_new) entry->second = std::make_shared<Mailbox>();
    entry->second->deliver(std::move(letter));
    if (!is_new) return;
    unserved_.push_back(principal);
    start_proxies();
  }

  [[noreturn]] void stand_by(JavaThread& thread) {
    for (;;) serve_unserved(thread);
  }

 private:
  static constexpr std::chrono::milliseconds kRetryPeriod{10};

  void start_proxies() {
    for (; !unserved_.empty(); unserved_.pop_front()) {
      const auto body = [principal = unserved_.front(), mailbox = mailboxes_[unserved_.front()]](JavaThread& proxy) {
        become_proxy(proxy, principal, mailbox);
        serve_until_answered(proxy);
      };
      if (!try_start_vm_thread("proxy", body)) return call_standby();
    }
  }

  void call_standby() {
    has_unserved_.notify_one();
    if (std::exchange(is_retry_due_, true)) return;
    the_vm.node->call_at(std::chrono::steady_clock::now() + kRetryPeriod, [this] {
      const std::lock_guard lock(mutex_);
      is_retry_due_ = false;
      start_proxies();
    });
  }

  void serve_unserved(JavaThread& standby) {
    const auto [principal, mailbox] = standby.blocked([&] {
      std::unique_lock lock(mutex_);
      has_unserved_.wait(lock, [&] { return !unserved_.empty(); });
      const ThreadId first = unserved_.front();
      unserved_.pop_front();
      return std::pair(first, mailboxes_[first]);
    });
    become_proxy(standby, principal, mailbox);
    const Letter reply = answer(standby, mailbox->receive(standby));
    {
      // Before the reply, or the caller's next request would come to this mailbox.
      const std::lock_guard lock(mutex_);
      mailboxes_.erase(principal);
    }
    post_reply(reply);
  }

  std::mutex mutex_;                                                  ///< The handler takes it.
  std::unordered_map<ThreadId, std::shared_ptr<Mailbox>> mailboxes_;  ///< By principal.
  /// The principals with a request in their mailbox, and no thread to read it.
  std::deque<ThreadId> unserved_;
  std::condition_variable has_unserved_;
  bool is_retry_due_ = false;
};

Proxies& proxies() {
  static Proxies& all = *new Proxies;
  return all;
}

void signal_local_thread(ThreadId id, LetterKind signal) {
  with_thread(id, [&](JavaThread& thread) {
    if (signal == LetterKind::interrupt) thread.interrupt();
    thread.unpark();  // An interrupt leaves a permit too, as in the stock VM.
  });
}

}  // namespace

void Mailbox::deliver(Letter letter) {
  {
    const std::lock_guard lock(mutex_);
    COJVM_CHECK(!letter_, "a thread got a second letter before reading the first");
    letter_ = std::move(letter);
  }
  arrived_.notify_one();
}

Letter Mailbox::receive(JavaThread& owner) {
  owner.blocked([&] {
    the_vm.node->help_until([&] {
      const std::lock_guard lock(mutex_);
      return letter_.has_value();
    });
    std::unique_lock lock(mutex_);
    arrived_.wait(lock, [&] { return letter_.has_value(); });
  });
  // Taken only now that the owner runs again: until then the collector finds its references here.
  const std::lock_guard lock(mutex_);
  return *std::exchange(letter_, std::nullopt);
}

void Mailbox::visit_roots(const std::function<void(Object*)>& visit) {
  std::unique_lock lock(mutex_);
  const Envelope held = letter_ ? Envelope(*letter_) : Envelope{};
  lock.unlock();
  visit(held.object);
  visit(held.exception);
}

ServiceId register_service(Service service) noexcept {
  services().push_back(service);
  return static_cast<ServiceId>(services().size() - 1);
}

Letter exchange_letters(JavaThread& thread, Address to, ServiceId service, base::ByteView request) {
  remote_calls.add();
  if (to.thread == ThreadId{}) thread.mailbox->proxy_nodes |= std::uint64_t{1} << raw(to.node);
  // An exception that is being unwound must survive the calls that are served meanwhile.
  Object* const unwinding = take_exception(thread);
  const auto start = std::chrono::steady_clock::now();
  const Envelope envelope{.kind = LetterKind::request,
                          .synchronizes = to.synchronizes,
                          .service = service,
                          .from = thread.id,
                          .to = to.thread};
  post(to.node, envelope, request);
  Letter reply = serve_until_answered(thread);
  if (thread.thread_object != nullptr) {
    remote_call_nanoseconds.add(std::chrono::nanoseconds(std::chrono::steady_clock::now() - start).count());
  }
  if (reply.exception != nullptr) throw_object(thread, reply.exception);
  thread.pending_exception = unwinding;
  return reply;
}

void start_standby_proxy() {
  start_vm_thread("standby proxy", [](JavaThread& thread) { proxies().stand_by(thread); });
}

void dismiss_proxies(JavaThread& thread) {
  for (unsigned node = 0; node < kMaxNodes; ++node) {
    if ((thread.mailbox->proxy_nodes >> node & 1) != 0)
      post(static_cast<NodeId>(node), {.kind = LetterKind::dismissal, .from = thread.id}, {});
  }
}

void signal_thread(ThreadId id, LetterKind signal) {
  if (node_of(id) == the_vm.node->self()) return signal_local_thread(id, signal);
  post(node_of(id), {.kind = signal, .to = id}, {});
}

void deliver_letter(NodeId from, base::ByteView payload) {
  base::WireReader in(payload);
  const auto envelope = in.get<Envelope>();
  COJVM_CHECK(envelope.kind <= LetterKind::interrupt, "node {} sent a letter of unknown kind", raw(from));
  if (envelope.kind == LetterKind::unpark || envelope.kind == LetterKind::interrupt) {
    return signal_local_thread(envelope.to, envelope.kind);
  }
  COJVM_CHECK(node_of(envelope.from) == from, "node {} sent a letter for another node's thread", raw(from));
  Letter letter{envelope, {in.rest().begin(), in.rest().end()}};
  if (envelope.to == ThreadId{}) return proxies().deliver(std::move(letter));
  with_thread(envelope.to, [&](JavaThread& thread) { thread.mailbox->deliver(std::move(letter)); });
}

}  // namespace cojvm::vm
