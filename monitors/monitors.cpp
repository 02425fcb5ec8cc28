#include "monitors/monitors.hpp"

#include <limits>

#include "base/sparse_array.hpp"
#include "monitors/access_table.hpp"
#include "monitors/barriers.hpp"
#include "monitors/monitor_table.hpp"

namespace cojvm::monitors {
namespace {

// No object lies here, so this block's token is free to serve all full fences.
constexpr std::uintptr_t kFenceAddress = dsm::kHeapBase;

template <typename T>
std::uintptr_t biased(const base::SparseArray<T>& table, std::size_t bytes_per_entry) {
  return reinterpret_cast<std::uintptr_t>(table.data()) - dsm::kHeapBase / bytes_per_entry * sizeof(T);
}

}  // namespace

struct Monitors::State {
  State(dsm::Messenger& node, threads::Registry& threads, heap::Heap& heap)
      : lock_words(node.heap_range().size() / heap::kGranuleBytes),
        blocks(node.heap_range().size() / block::kBytes),
        tables{node.own_slice(), biased(lock_words, heap::kGranuleBytes), biased(blocks, block::kBytes)},
        tokens(node),
        monitors(tables, tokens),
        accesses(tables, tokens, threads),
        barriers(node, heap) {}

  void forget_dead_tokens(const heap::LivenessTest& is_live) {
    const TokenService::Section section(tokens);
    tokens.forget([&](TokenKind kind, std::uintptr_t address) {
      const std::size_t bytes = kind == TokenKind::block ? block::kBytes : heap::kGranuleBytes;
      return address != kFenceAddress && !is_live({address, address + bytes});
    });
  }

  base::SparseArray<std::uint32_t> lock_words;
  base::SparseArray<std::uint8_t> blocks;
  SideTables tables;
  TokenService tokens;
  MonitorTable monitors;
  AccessTable accesses;
  Barriers barriers;
};

Monitors::Monitors(dsm::Messenger& node, threads::Registry& threads, heap::Heap& heap)
    : state_(std::make_unique<State>(node, threads, heap)), tables_(state_->tables) {
  heap.observe_cluster_collections([this](const heap::LivenessTest& is_live) { state_->forget_dead_tokens(is_live); });
}

Monitors::~Monitors() = default;

Barriers& Monitors::barriers() { return state_->barriers; }

bool Monitors::try_enter_slow(threads::Thread& thread, heap::Object* object) {
  return state_->monitors.try_enter(thread, address_of(object));
}

void Monitors::enter_slow(threads::Thread& thread, heap::Object* object) {
  state_->monitors.enter(thread, address_of(object));
  ++thread.monitors_held;
}

bool Monitors::exit_slow(threads::Thread& thread, heap::Object* object) {
  if (!holds(thread, object)) return false;
  state_->monitors.exit(address_of(object));
  return true;
}

bool Monitors::notify(threads::Thread& thread, heap::Object* object) {
  if (!holds(thread, object)) return false;
  state_->monitors.notify(address_of(object), 1);
  return true;
}

bool Monitors::notify_all(threads::Thread& thread, heap::Object* object) {
  if (!holds(thread, object)) return false;
  state_->monitors.notify(address_of(object), std::numeric_limits<std::size_t>::max());
  return true;
}

bool Monitors::is_queued(threads::ThreadNumber thread, const heap::Object* object) {
  return state_->monitors.is_queued(thread, address_of(object));
}

WaitResult Monitors::wait(threads::Thread& thread, heap::Object* object, threads::Deadline deadline) {
  if (!holds(thread, object)) return WaitResult::not_owner;
  return state_->monitors.wait(thread, address_of(object), deadline);
}

void Monitors::begin_access_slow(threads::Thread& thread, const void* address, Access access) {
  state_->accesses.begin(thread, address_of(address), access);
}

void Monitors::end_access_slow(const void* entry) { state_->accesses.end(entry); }

void Monitors::full_fence(threads::Thread& thread) {
  begin_access(thread, reinterpret_cast<const void*>(kFenceAddress), Access::write);
  std::atomic_thread_fence(std::memory_order_seq_cst);
  end_access(thread);
}

}  // namespace cojvm::monitors
