#pragma once

#include <memory>

#include "dsm/node.hpp"
#include "heap/heap.hpp"
#include "threads/thread.hpp"

namespace cojvm::monitors {

enum class WaitResult : std::uint8_t { notified, timed_out, interrupted, not_owner };
enum class Access : std::uint8_t { read, write };

/// Java's monitors and volatile accesses, across the cluster. Every call that can block is a safepoint.
class Monitors {
 public:
  Monitors(dsm::Node& node, threads::Registry& threads, heap::Heap& heap);
  ~Monitors();

  /// The fast path of `enter`: false if it would have to wait for a thread or for the token.
  bool try_enter(threads::Thread& thread, heap::Object* object);
  void enter(threads::Thread& thread, heap::Object* object);
  /// These return false if the thread does not own the monitor.
  bool exit(threads::Thread& thread, heap::Object* object);
  bool notify(threads::Thread& thread, heap::Object* object);
  bool notify_all(threads::Thread& thread, heap::Object* object);
  bool holds(threads::Thread& thread, heap::Object* object);
  /// Owns the monitor again on return. A notification is never lost to an interrupt or a time-out.
  WaitResult wait(threads::Thread& thread, heap::Object* object, threads::Deadline deadline);

  /// Brackets one hardware atomic operation on a heap address, making it sequentially consistent across the cluster.
  /// No safepoint and no second access may come between the two. With one node, callers may leave both out.
  void begin_access(threads::Thread& thread, const void* address, Access access);
  void end_access(threads::Thread& thread);
  void full_fence(threads::Thread& thread);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace cojvm::monitors
