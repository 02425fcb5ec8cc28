// The collector thread. All nodes' collectors go through the same steps together.

#include <pthread.h>

#include "base/activity.hpp"
#include "base/counters.hpp"
#include "heap/heap_state.hpp"
#include "heap/marker.hpp"

namespace cojvm::heap {
namespace {

// Threads in native code may go on sending, and must not hold up the collection for ever.
constexpr int kMaxDrainRounds = 16;

base::Counter collections("collections");

}  // namespace

void Heap::State::run_collector() {
  pthread_setname_np(pthread_self(), "cojvm-collector");
  for (;;) {
    std::unique_lock lock(mutex);
    collector_needed.wait(lock, [&] { return closing || ordered_collection; });
    if (closing) return;
    const SoftReferences soft_references = *std::exchange(ordered_collection, std::nullopt);
    lock.unlock();

    threads.with_all_stopped([&] {
      const base::ScopedActivity activity(base::Activity::collection);
      collect(soft_references);
    });
    collections.add();
    if (node.self() == kFirstNode) {
      const std::lock_guard budget_lock(budget_mutex);
      carry_out(budget.on_collected(cluster_live_bytes));
    }
  }
}

void Heap::State::collect(SoftReferences soft_references) {
  for (Mutator* mutator : mutators) retire_buffers(*mutator);
  drain_channels();

  Marker marker(node, space, exchange, client, soft_references);
  const auto add_root = [&](Object* object) { marker.add_root(reinterpret_cast<std::uintptr_t>(object)); };
  if (client != nullptr) client->visit_roots(add_root);
  threads.visit_stacks([&](std::span<const std::uintptr_t> stack) { marker.add_roots(stack); });
  {
    const std::lock_guard lock(mutex);
    for (Object* reference : cleared_references) add_root(reference);
  }
  marker.trace();
  std::vector<std::uint64_t> newly_cleared = marker.process_references();

  for (const auto& observer : observers)
    observer([&](dsm::AddressRange range) { return space.overlaps_marked(range); });
  finish_collection(space.sweep(), std::move(newly_cleared));
}

// Afterwards every home has all writes to its pages, and no message that may hold a reference is in flight. A handler
// may pass a message on, so rounds go on until one passes in which no node sent any.
void Heap::State::drain_channels() {
  std::optional<std::uint64_t> sent_before;
  for (int round = 0; round < kMaxDrainRounds; ++round) {
    const std::uint64_t sent = node.messages_sent(dsm::Channel::vm) + node.messages_sent(dsm::Channel::gpu);
    if (exchange.round({}, sent_before != sent, dsm::Ordering::synchronizing).sum == 0) return;
    sent_before = sent;
  }
}

void Heap::State::finish_collection(std::uint64_t own_live_bytes, std::vector<std::uint64_t> newly_cleared) {
  std::unique_lock lock(mutex);
  own_live_bytes += promised;
  const std::uint64_t last_spent = std::exchange(spent, 0);
  credit = 0;
  lock.unlock();

  std::vector<Exchange::Words> words(node.node_count());
  words[raw(kFirstNode)] = std::move(newly_cleared);
  const Exchange::Result result = exchange.round(std::move(words), own_live_bytes, dsm::Ordering::synchronizing);

  lock.lock();
  cluster_live_bytes = result.sum;
  const std::size_t cleared_before = cleared_references.size();
  for (const Exchange::Words& references : result.words) {
    for (const std::uint64_t reference : references) cleared_references.push_back(reinterpret_cast<Object*>(reference));
  }
  const bool has_news = cleared_references.size() != cleared_before;
  lock.unlock();

  // Fresh memory is slow to touch, so keep what this node is likely to allocate before the next collection.
  const std::uint64_t allowance = allowance_after(options, result.sum);
  space.trim(std::max(allowance / node.node_count(), std::min(allowance, last_spent)) * 3 / 2);
  if (has_news) client->references_cleared();
}

}  // namespace cojvm::heap
