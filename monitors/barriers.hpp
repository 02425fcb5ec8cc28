#pragma once

#include <mutex>

#include "dsm/node.hpp"
#include "heap/heap.hpp"
#include "monitors/barrier_manager.hpp"

namespace cojvm::monitors {

/// Cyclic barriers across the cluster, each managed by its object's owner. Threads that pass a lock would do so one
/// after the other; here all arrive at once, with a message each, and every node gets one answer. Requests and answers
/// synchronize.
class Barriers {
 public:
  Barriers(dsm::Node& node, heap::Heap& heap);

  /// When an arrival is withdrawn.
  struct Patience {
    threads::Deadline deadline;
    /// Asked when the thread's interrupt signal is set, which it clears. The signal may be a late one.
    std::function<bool()> is_interrupted;
  };

  /// Waits for the answer, which is a safepoint.
  BarrierAnswer ask(threads::Thread& thread, const heap::Object* barrier, BarrierStep step, std::int32_t parties,
                    const Patience* patience);

 private:
  struct Waiter {
    threads::Thread& thread;
    const heap::Object* barrier;  ///< On the waiter's stack, this keeps the object alive.
    std::optional<BarrierAnswer> answer;
  };

  void post(const BarrierRequest& request);
  void on_message(NodeId from, base::ByteView message);
  void serve(NodeId from, const BarrierRequest& request);
  void deliver(const BarrierAnswer& answer);

  dsm::Node& node_;
  std::mutex mutex_;  // Handlers take it, so no heap access or safepoint may lie within.
  BarrierManager manager_;
  std::unordered_map<threads::ThreadNumber, Waiter*> waiters_;
};

}  // namespace cojvm::monitors
