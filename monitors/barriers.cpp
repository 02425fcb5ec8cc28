#include "monitors/barriers.hpp"

#include <algorithm>

#include "base/activity.hpp"

namespace cojvm::monitors {
namespace {

enum class MessageKind : std::uint8_t { request, answers };

}  // namespace

Barriers::Barriers(dsm::Messenger& node, heap::Heap& heap) : node_(node) {
  node.set_handler(dsm::Channel::barriers, dsm::InFaultHandler::safe,
                   [this](NodeId from, base::ByteView message) { on_message(from, message); });
  heap.observe_collections([this](const heap::LivenessTest& is_live) {
    const std::lock_guard lock(mutex_);
    manager_.forget([&](std::uintptr_t barrier) { return !is_live({barrier, barrier + heap::kGranuleBytes}); });
  });
}

BarrierAnswer Barriers::ask(threads::Thread& thread, BarrierRequest request, const std::function<bool(bool)>& wait) {
  request.thread = thread.number();
  const base::ScopedActivity activity(base::Activity::barrier, request.barrier);
  Waiter waiter{thread, request.barrier};
  std::unique_lock lock(mutex_);
  waiters_[thread.number()] = &waiter;
  post(request);
  while (!waiter.answer) {
    lock.unlock();
    const bool gives_up = !wait(request.step == BarrierStep::arrive);
    lock.lock();
    if (!gives_up || waiter.answer) continue;
    request.step = BarrierStep::withdraw;
    post(request);
  }
  return *waiter.answer;
}

void Barriers::post(const BarrierRequest& request) {
  const NodeId manager = node_.owner_of(request.barrier);
  if (manager == node_.self()) return serve(manager, request);
  node_.send(manager, dsm::Channel::barriers, base::WireWriter().put(MessageKind::request).put(request).take(),
             dsm::Ordering::deferred);
}

void Barriers::on_message(NodeId from, base::ByteView message) {
  base::WireReader in(message);
  const std::lock_guard lock(mutex_);
  if (in.get<MessageKind>() == MessageKind::request) return serve(from, in.get<BarrierRequest>());
  for (const BarrierAnswer& answer : in.get_all<BarrierAnswer>()) deliver(answer);
}

// This node's threads wake last, or they would take the core from the sending.
void Barriers::serve(NodeId from, const BarrierRequest& request) {
  std::vector<BarrierAnswer> answers = manager_.handle(from, request);
  // Not before, or each arrival would take pages from this node's threads while they still work on them.
  if (!answers.empty()) node_.acquire_deferred();
  const auto rank = [&](const BarrierAnswer& answer) {
    return answer.to.node == node_.self() ? kMaxNodes : raw(answer.to.node);
  };
  std::ranges::sort(answers, {}, rank);
  for (std::span<const BarrierAnswer> rest = answers; !rest.empty();) {
    const std::span<const BarrierAnswer> of_node = std::ranges::equal_range(rest, rank(rest[0]), {}, rank);
    rest = rest.subspan(of_node.size());
    if (of_node[0].to.node == node_.self()) {
      for (const BarrierAnswer& answer : of_node) deliver(answer);
    } else {
      node_.send(of_node[0].to.node, dsm::Channel::barriers,
                 base::WireWriter().put(MessageKind::answers).put_all(of_node).take(), dsm::Ordering::synchronizing);
    }
  }
}

void Barriers::deliver(const BarrierAnswer& answer) {
  const auto entry = waiters_.extract(answer.to.thread);
  COJVM_CHECK(entry, "a barrier answered thread {}, which did not ask", raw(answer.to.thread));
  entry.mapped()->answer = answer;
  entry.mapped()->thread.signal();
}

}  // namespace cojvm::monitors
