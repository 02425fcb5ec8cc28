#include "vm/cluster/mailbox.hpp"

#include <system_error>
#include <unordered_map>

#include "base/counters.hpp"
#include "dsm/topology.hpp"
#include "vm/runtime/exceptions.hpp"
#include "vm/vm.hpp"

namespace cojvm::vm {
namespace {

base::Counter remote_calls("remote_calls");
base::Counter remote_call_nanoseconds("remote_call_nanoseconds");

std::vector<Service>& services() {
  static std::vector<Service> all;
  return all;
}

/// By principal. Only the handler uses it.
std::unordered_map<ThreadId, std::shared_ptr<Mailbox>> proxy_mailboxes;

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

void serve(JavaThread& thread, const Letter& request) {
  Letter reply{
      {.kind = LetterKind::reply, .from = thread.id, .to = request.from, .synchronizes = request.synchronizes}};
  base::WireReader in(request.bytes);
  COJVM_CHECK(raw(request.service) < services().size(), "a call of the unknown service {}", raw(request.service));
  guarded([&] { services()[raw(request.service)](thread, in, reply); });
  reply.exception = take_exception(thread);
  post(node_of(request.from), reply, reply.bytes);
}

/// Serves requests until a letter of another kind arrives.
Letter serve_until_answered(JavaThread& thread) {
  for (;;) {
    Letter letter = thread.mailbox->receive(thread);
    if (letter.kind != LetterKind::request) return letter;
    serve(thread, letter);
  }
}

std::shared_ptr<Mailbox> start_proxy(ThreadId principal) try {
  auto mailbox = std::make_shared<Mailbox>();
  start_vm_thread("proxy", [=](JavaThread& proxy) {
    dsm::set_duty(dsm::Duty::serving);
    proxy.principal = principal;
    with_thread(proxy.id, [&](JavaThread& self) { self.mailbox = mailbox; });
    serve_until_answered(proxy);
  });
  return mailbox;
} catch (const std::system_error& error) {
  base::fatal("cannot start a thread to serve node {}: {}", raw(node_of(principal)), error.what());
}

void deliver_to_proxy(Letter letter) {
  const ThreadId principal = letter.from;
  const bool is_last = letter.kind == LetterKind::dismissal;
  std::shared_ptr<Mailbox>& mailbox = proxy_mailboxes[principal];
  if (!mailbox) mailbox = start_proxy(principal);
  mailbox->deliver(std::move(letter));
  if (is_last) proxy_mailboxes.erase(principal);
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
  post(to.node, {LetterKind::request, service, thread.id, to.thread, to.synchronizes}, request);
  Letter reply = serve_until_answered(thread);
  if (thread.thread_object != nullptr) {
    remote_call_nanoseconds.add(std::chrono::nanoseconds(std::chrono::steady_clock::now() - start).count());
  }
  if (reply.exception != nullptr) throw_object(thread, reply.exception);
  thread.pending_exception = unwinding;
  return reply;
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
  if (envelope.to == ThreadId{}) return deliver_to_proxy(std::move(letter));
  with_thread(envelope.to, [&](JavaThread& thread) { thread.mailbox->deliver(std::move(letter)); });
}

}  // namespace cojvm::vm
