#include "vm/runtime/cluster/mailbox.hpp"

#include <deque>
#include <unordered_map>

#include "base/counters.hpp"
#include "dsm/topology.hpp"
#include "vm/runtime/cluster/after_request.hpp"
#include "vm/runtime/exceptions.hpp"
#include "vm/runtime/vm.hpp"

namespace cojvm::vm {
namespace {

base::Counter remote_calls("remote_calls");

std::vector<Service>& services() {
  static std::vector<Service> all;
  return all;
}

bool is_synchronizing(const Envelope& envelope) {
  if (envelope.kind == LetterKind::reply)
    return envelope.synchronizes != Synchronizes::never || envelope.exception != nullptr;
  return envelope.kind != LetterKind::dismissal && envelope.synchronizes == Synchronizes::both_ways;
}

void post(NodeId node, const Envelope& envelope, base::ByteView bytes, const Object* subject = nullptr) {
  base::WireWriter out;
  out.put(envelope).append(bytes.data(), bytes.size());
  if (subject != nullptr)
    return the_vm.node->send_with_page(node, dsm::Channel::vm, out.take(), reinterpret_cast<std::uintptr_t>(subject));
  the_vm.node->send(node, dsm::Channel::vm, out.take(),
                    is_synchronizing(envelope) ? dsm::Ordering::synchronizing : dsm::Ordering::plain);
}

/// What a carrier spends on letters while its thread is away is none of the thread's work.
auto off_the_account(JavaThread& thread, auto action) {
  struct Deduction {
    ~Deduction() {
      if (start >= 0) thread.overheads.processor += base::read_clock(thread.cpu_clock) - start;
    }
    JavaThread& thread;
    std::int64_t start;
  };
  const bool is_away = thread.thread_object != nullptr && thread.is_proxy();
  const Deduction deduction{thread, is_away ? base::read_clock(thread.cpu_clock) : -1};
  return action();
}

Letter take_letter(JavaThread& thread) {
  Letter letter = off_the_account(thread, [&] { return thread.mailbox->receive(thread); });
  if (letter.kind == LetterKind::dismissal) return letter;
  thread.mailbox->carriers |= letter.carriers;
  thread.set_whereabouts(letter.whereabouts);
  if (letter.has_permit) thread.unpark();
  return letter;
}

Envelope envelope_from(const JavaThread& thread, LetterKind kind, Synchronizes synchronizes) {
  return {.kind = kind,
          .synchronizes = synchronizes,
          .whereabouts = thread.itinerary.whereabouts,
          .thread = thread.id,
          .carriers = thread.mailbox->carriers};
}

Letter answer(JavaThread& thread, const Letter& request) {
  Letter reply;
  base::WireReader in(request.bytes);
  COJVM_CHECK(raw(request.service) < services().size(), "a call of the unknown service {}", raw(request.service));
  guarded([&] { services()[raw(request.service)](thread, in, reply); });
  Envelope envelope = envelope_from(thread, LetterKind::reply, request.synchronizes);
  envelope.object = reply.object;
  envelope.exception = take_exception(thread);
  return {envelope, {}, std::move(reply.bytes)};
}

/// Serves requests until a letter of another kind arrives.
Letter serve_until_answered(JavaThread& thread) {
  for (;;) {
    Letter letter = take_letter(thread);
    if (letter.kind != LetterKind::request) return letter;
    const Letter reply = answer(thread, letter);
    off_the_account(thread, [&] { post(letter.sender, reply, reply.bytes); });
  }
}

/// The node's carriers of threads that started elsewhere. While the system has no thread to give, a standby serves the
/// callers that have none, one request at a time. It may be held up in a native method, so those who wait for it also
/// keep trying for a carrier of their own.
class Proxies {
 public:
  void deliver(Letter letter) {
    const ThreadId principal = letter.thread;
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

  /// As Mailbox's, for a carrier that may be yet to start.
  bool leave_permit(ThreadId thread) {
    const std::lock_guard lock(mutex_);
    const auto found = mailboxes_.find(thread);
    return found != mailboxes_.end() && found->second->leave_permit();
  }

  [[noreturn]] void stand_by(JavaThread& thread) {
    dsm::set_duty(dsm::Duty::serving);
    const ScopedPin takes_no_guests(thread.itinerary);
    for (;;) serve_unserved(thread);
  }

 private:
  static constexpr std::chrono::milliseconds kRetryPeriod{10};

  void start_proxies() {
    for (; !unserved_.empty(); unserved_.pop_front()) {
      const auto body = [principal = unserved_.front(), mailbox = mailboxes_[unserved_.front()]](JavaThread& proxy) {
        dsm::set_duty(dsm::Duty::serving);
        proxy.assume_identity(principal, mailbox);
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
    const ThreadId own_id = standby.id;
    standby.assume_identity(principal, mailbox);
    const Letter request = take_letter(standby);
    const Letter reply = answer(standby, request);
    standby.assume_identity(own_id, std::make_shared<Mailbox>());
    {
      // Before the reply, or the caller's next request would come to this mailbox.
      const std::lock_guard lock(mutex_);
      mailboxes_.erase(principal);
    }
    post(request.sender, reply, reply.bytes);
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
    const auto has_letter = [&] {
      const std::lock_guard lock(mutex_);
      return letter_.has_value();
    };
    the_vm.node->help_until(has_letter);
    std::unique_lock lock(mutex_);
    arrived_.wait(lock, [&] { return letter_.has_value(); });
  });
  // Taken only now that the owner runs again: until then the collector finds its references here.
  const std::lock_guard lock(mutex_);
  return *std::exchange(letter_, std::nullopt);
}

bool Mailbox::leave_permit() {
  const std::lock_guard lock(mutex_);
  if (!letter_ || letter_->kind == LetterKind::dismissal || letter_->whereabouts != the_vm.node->self()) return false;
  return letter_->has_permit = true;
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
  thread.mailbox->carriers |= std::uint64_t{1} << raw(to.node);
  Envelope envelope = envelope_from(thread, LetterKind::request, to.synchronizes);
  envelope.service = service;
  off_the_account(thread, [&] { post(to.node, envelope, request, to.subject); });
  AfterRequest::run_pending();
  return serve_until_answered(thread);
}

Letter call_service(JavaThread& thread, Address to, ServiceId service, base::ByteView request) {
  remote_calls.add();
  std::optional<base::ScopedActivity> activity;
  if (thread.thread_object != nullptr && !thread.is_proxy()) activity.emplace(base::Activity::remote_call);
  // An exception that is being unwound must survive the calls that are served meanwhile.
  Object* const unwinding = take_exception(thread);
  Letter reply = exchange_letters(thread, to, service, request);
  if (reply.exception != nullptr) throw_object(thread, reply.exception);
  thread.pending_exception = unwinding;
  return reply;
}

void start_standby_proxy() {
  start_vm_thread("standby proxy", [](JavaThread& thread) { proxies().stand_by(thread); });
}

void dismiss_carriers(JavaThread& thread) {
  for (unsigned number = 0; number < kMaxNodes; ++number) {
    const auto node = static_cast<NodeId>(number);
    if ((thread.mailbox->carriers >> number & 1) != 0 && node != the_vm.node->self())
      post(node, {.kind = LetterKind::dismissal, .thread = thread.id}, {});
  }
}

// A signal follows the thread's trail. It can overtake the thread only while that is running, between carrier and
// letter, and then goes back and forth. So it always comes to rest when the threads are stopped, as a collection needs.
// A thread that is arriving is in no wait, and so needs only the permit of an interrupt.
void signal_thread(ThreadId id, LetterKind signal) {
  const NodeId here = the_vm.node->self();
  NodeId next = birthplace_of(id);
  const threads::LateWakes late_wakes;
  const bool has_carrier = with_thread(id, [&](JavaThread& thread) {
    next = thread.itinerary.whereabouts;
    if (next == here) {
      if (signal == LetterKind::interrupt) thread.interrupt();
      thread.unpark();  // An interrupt leaves a permit too, as in the stock VM.
    } else if (thread.mailbox->leave_permit()) {
      next = here;
    }
  });
  if (next != here && (has_carrier || !proxies().leave_permit(id))) post(next, {.kind = signal, .thread = id}, {});
}

void deliver_letter(NodeId from, base::ByteView payload) {
  base::WireReader in(payload);
  const auto envelope = in.get<Envelope>();
  COJVM_CHECK(envelope.kind <= LetterKind::interrupt, "node {} sent a letter of unknown kind", raw(from));
  COJVM_CHECK(raw(envelope.whereabouts) < the_vm.node->node_count(),
              "node {} sent a letter about a node that does not exist", raw(from));
  if (envelope.kind == LetterKind::unpark || envelope.kind == LetterKind::interrupt)
    return signal_thread(envelope.thread, envelope.kind);
  Letter letter{envelope, from, {in.rest().begin(), in.rest().end()}};
  if (birthplace_of(envelope.thread) != the_vm.node->self()) return proxies().deliver(std::move(letter));
  with_thread(envelope.thread, [&](JavaThread& thread) { thread.mailbox->deliver(std::move(letter)); });
}

}  // namespace cojvm::vm
