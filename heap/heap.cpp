#include "heap/heap.hpp"

#include <utility>

#include "heap/heap_state.hpp"
#include "heap/split_slots.hpp"

namespace cojvm::heap {

Heap::State::State(const base::Options& options, dsm::SliceOwner& node, threads::Registry& threads)
    : options(options),
      node(node),
      threads(threads),
      space(node),
      exchange(node, threads.scheduler()),
      team(node.cluster_cores() / node.node_count()),
      budget(options),
      pacer(options),
      collector(threads.scheduler().start("cojvm-collector", [this] { run_collector(); })) {
  // A report goes to a listener of the layers above, whose locks are unknown here.
  node.set_handler(dsm::Channel::heap, dsm::InFaultHandler::unsafe,
                   [this](NodeId from, base::ByteView message) { on_message(from, message); });
  node.set_split_finder([this](std::uintptr_t first, std::uint64_t slots, const dsm::HomeReader& bytes_at) {
    return find_split_slots(space, *client, first, slots, bytes_at);
  });
  node.set_seal_listener([this] {
    const std::lock_guard lock(mutex);
    are_seals_wanted = true;
    collector_needed.notify_one();
  });
}

Heap::State::~State() {
  {
    const std::lock_guard lock(mutex);
    closing = true;
  }
  collector_needed.notify_one();
  collector.reset();
}

bool Heap::State::ask(Mutator& mutator, std::uint64_t bytes) {
  Question question{mutator, bytes};
  std::unique_lock lock(mutex);
  const Ticket ticket{++tickets};
  questions.emplace(ticket, &question);
  lock.unlock();
  post(kFirstNode, base::WireWriter().put(MessageKind::request).put(Request{ticket, bytes}));
  for (lock.lock(); !question.granted; lock.lock()) {
    lock.unlock();
    mutator.await_signal();
  }
  return *question.granted;
}

void Heap::State::post(NodeId to, base::WireWriter& message) {
  if (to == node.self()) return on_message(to, message.view());
  node.send(to, dsm::Channel::heap, message.take(), dsm::Ordering::plain);
}

void Heap::State::on_message(NodeId from, base::ByteView message) {
  base::WireReader in(message);
  switch (in.get<MessageKind>()) {
    case MessageKind::request: {
      const std::lock_guard lock(budget_mutex);
      return carry_out(budget.on_request(from, in.get<Request>()));
    }
    case MessageKind::suggest: {
      const std::lock_guard lock(budget_mutex);
      return carry_out(budget.on_suggestion(in.get<std::uint64_t>()));
    }
    case MessageKind::answer:
      return on_answer(in.get<Answer>());
    case MessageKind::collect: {
      const std::lock_guard lock(mutex);
      ordered_collection = in.get<SoftReferences>();
      return collector_needed.notify_one();
    }
    case MessageKind::round:
      return exchange.on_message(from, in);
    case MessageKind::report:
      return report_listener(in.get<CollectionReport>());
  }
  COJVM_CHECK(false, "node {} sent a heap message of unknown kind", raw(from));
}

void Heap::State::on_answer(Answer answer) {
  const std::lock_guard lock(mutex);
  const auto entry = questions.extract(answer.ticket);
  COJVM_CHECK(entry, "an answer to a request that was never made");
  Question& question = *entry.mapped();
  question.granted = answer.bytes != 0;
  if (answer.bytes != 0) {
    promised += question.bytes;
    credit += answer.bytes - question.bytes;
  }
  question.thread.signal();
}

void Heap::State::carry_out(const Budget::Decisions& decisions) {
  for (const auto& [to, answer] : decisions.answers) post(to, base::WireWriter().put(MessageKind::answer).put(answer));
  for (unsigned to = 0; decisions.collect && to < node.node_count(); ++to) {
    post(static_cast<NodeId>(to), base::WireWriter().put(MessageKind::collect).put(decisions.soft_references));
  }
}

Heap::Heap(const base::Options& options, dsm::SliceOwner& node, threads::Registry& threads)
    : state_(std::make_unique<State>(options, node, threads)) {}

Heap::~Heap() = default;

void Heap::set_client(Client& client) { state_->client = &client; }

void Heap::set_weak_client(WeakClient& client) { state_->weak_client = &client; }

void Heap::observe_collections(std::function<void(const LivenessTest&)> observer) {
  state_->observers.push_back(std::move(observer));
}

void Heap::observe_cluster_collections(std::function<void(const LivenessTest&)> observer) {
  state_->cluster_observers.push_back(std::move(observer));
}

void Heap::report_collections(std::function<void(const CollectionReport&)> listener) {
  state_->report_listener = std::move(listener);
}

void Heap::collect(Mutator& caller) {
  state_->has_program_asked = true;
  state_->ask(caller, 0);
}

void Heap::suggest_collection() {
  std::unique_lock lock(state_->mutex);
  const std::uint64_t seen = state_->cluster_collections;
  lock.unlock();
  state_->post(kFirstNode, base::WireWriter().put(MessageKind::suggest).put(seen));
}

std::vector<Object*> Heap::take_cleared_references() {
  const std::lock_guard lock(state_->mutex);
  return std::exchange(state_->cleared_references, {});
}

bool Heap::has_cleared_references() {
  const std::lock_guard lock(state_->mutex);
  return !state_->cleared_references.empty();
}

Object* Heap::object_at(std::uintptr_t address) const {
  const std::uintptr_t start = state_->space.find_object(address);
  return start != 0 && starts_object(state_->space.granule_at(start)) ? reinterpret_cast<Object*>(start) : nullptr;
}

void Heap::visit_objects(const std::function<void(Object*)>& visit) const {
  const dsm::AddressRange range = state_->space.touched_part();
  for (std::uintptr_t address = range.begin; address < range.end; address += kGranuleBytes) {
    if (starts_object(state_->space.granule_at(address))) visit(object_at(address));
  }
}

std::uint64_t Heap::own_used_bytes() const {
  const std::lock_guard lock(state_->mutex);
  return state_->pacer.own_live_bytes() + state_->spent;
}

std::uint64_t Heap::max_bytes() const { return state_->options.max_heap_bytes; }

// Other nodes' allocations count from the next collection on.
std::uint64_t Heap::total_bytes() const {
  const std::lock_guard lock(state_->mutex);
  return std::min(max_bytes(), state_->pacer.cluster_live_bytes() + std::max(state_->spent, state_->pacer.room()));
}

std::uint64_t Heap::free_bytes() const {
  const std::uint64_t total = total_bytes();
  const std::lock_guard lock(state_->mutex);
  return total - std::min(total, state_->pacer.cluster_live_bytes() + state_->spent);
}

}  // namespace cojvm::heap
