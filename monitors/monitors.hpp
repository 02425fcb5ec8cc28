#pragma once

#include <memory>

#include "dsm/messenger.hpp"
#include "heap/heap.hpp"
#include "monitors/side_tables.hpp"
#include "threads/thread.hpp"

namespace cojvm::monitors {

class Barriers;

enum class WaitResult : std::uint8_t { notified, timed_out, interrupted, not_owner };
enum class Access : std::uint8_t { read, write };

/// Java's monitors, volatile accesses and barriers, across the cluster. Every call that can block is a safepoint.
class Monitors {
 public:
  Monitors(dsm::Messenger& node, threads::Registry& threads, heap::Heap& heap);
  ~Monitors();

  /// The fast path of `enter`: false if it would have to wait for a thread or for the token.
  bool try_enter(threads::Thread& thread, heap::Object* object) {
    std::uint32_t seen = tables_.free_word(address_of(object));
    const bool has_entered = word_of(object).compare_exchange_strong(seen, seen | lock_word::owned_by(thread)) ||
                             try_enter_slow(thread, object);
    thread.monitors_held += has_entered ? 1 : 0;
    return has_entered;
  }
  void enter(threads::Thread& thread, heap::Object* object) {
    if (!try_enter(thread, object)) [[unlikely]]
      enter_slow(thread, object);
  }
  /// These return false if the thread does not own the monitor.
  bool exit(threads::Thread& thread, heap::Object* object) {
    const std::uint32_t free = tables_.free_word(address_of(object));
    std::uint32_t seen = free | lock_word::owned_by(thread);
    const bool was_owner = word_of(object).compare_exchange_strong(seen, free) || exit_slow(thread, object);
    thread.monitors_held -= was_owner ? 1 : 0;
    return was_owner;
  }
  bool notify(threads::Thread& thread, heap::Object* object);
  bool notify_all(threads::Thread& thread, heap::Object* object);
  bool holds(threads::Thread& thread, heap::Object* object) {
    return (word_of(object).load(std::memory_order_relaxed) & lock_word::kOwnerMask) == lock_word::owned_by(thread);
  }
  /// Whether a thread of this node is in the queue to enter. One in `wait` joins it when its wait is over.
  bool is_queued(threads::ThreadNumber thread, const heap::Object* object);
  /// Owns the monitor again on return. A notification is never lost to an interrupt or a time-out.
  WaitResult wait(threads::Thread& thread, heap::Object* object, threads::Deadline deadline);

  /// Brackets one hardware atomic operation on a heap address, making it sequentially consistent across the cluster.
  /// No safepoint and no second access may come between the two. With one node, callers may leave both out.
  void begin_access(threads::Thread& thread, const void* address, Access access) {
    const std::atomic<std::uint8_t>& entry = tables_.block_at(address_of(address));
    thread.access_in_flight.store(&entry, std::memory_order_relaxed);
    std::atomic_signal_fence(std::memory_order_seq_cst);  // A recall's membarrier makes this a full fence.
    const std::uint8_t rights = entry.load(std::memory_order_acquire) ^ tables_.first_rights(address_of(address));
    if ((rights & (access == Access::write ? block::kMayWrite : block::kMayRead)) == 0) [[unlikely]]
      begin_access_slow(thread, address, access);
  }
  void end_access(threads::Thread& thread) {
    const auto* entry =
        static_cast<const std::atomic<std::uint8_t>*>(thread.access_in_flight.load(std::memory_order_relaxed));
    thread.access_in_flight.store(nullptr, std::memory_order_release);
    std::atomic_signal_fence(std::memory_order_seq_cst);
    if ((entry->load(std::memory_order_relaxed) & block::kAttention) != 0) [[unlikely]]
      end_access_slow(entry);
  }
  /// True once after the thread's read of the address has had to wait for a node that keeps updating it.
  bool take_sign_of_contention(threads::Thread& thread, const void* address) {
    if (thread.contended_block != &tables_.block_at(address_of(address))) return false;
    thread.contended_block = nullptr;
    return true;
  }
  void full_fence(threads::Thread& thread);

  Barriers& barriers();
  const SideTables& side_tables() const { return tables_; }

 private:
  struct State;

  static std::uintptr_t address_of(const void* pointer) { return reinterpret_cast<std::uintptr_t>(pointer); }
  std::atomic<std::uint32_t>& word_of(const heap::Object* object) const {
    return tables_.lock_word_at(address_of(object));
  }
  bool try_enter_slow(threads::Thread& thread, heap::Object* object);
  void enter_slow(threads::Thread& thread, heap::Object* object);
  bool exit_slow(threads::Thread& thread, heap::Object* object);
  void begin_access_slow(threads::Thread& thread, const void* address, Access access);
  void end_access_slow(const void* entry);

  std::unique_ptr<State> state_;
  SideTables tables_;
};

}  // namespace cojvm::monitors
