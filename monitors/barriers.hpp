#pragma once

#include <mutex>

#include "dsm/messenger.hpp"
#include "heap/heap.hpp"
#include "monitors/barrier_manager.hpp"

namespace cojvm::monitors {

/// Cyclic barriers across the cluster, each managed by its object's owner. Threads that pass a lock would do so one
/// after the other; here all arrive at once, with a message each, and every node gets one answer. Requests and answers
/// synchronize.
class Barriers {
 public:
  Barriers(dsm::Messenger& node, heap::Heap& heap);

  /// Returns the answer. Once the request is on its way, `wait` awaits the thread's signal, as often as need be. Its
  /// argument says whether it may give up instead, by returning false, which withdraws an arrival.
  BarrierAnswer ask(threads::Thread& thread, BarrierRequest request, const std::function<bool(bool)>& wait);

 private:
  struct Waiter {
    threads::Thread& thread;
    std::uintptr_t barrier;  ///< On the waiter's stack, this keeps the object alive.
    std::optional<BarrierAnswer> answer;
  };

  void post(const BarrierRequest& request);
  void on_message(NodeId from, base::ByteView message);
  void serve(NodeId from, const BarrierRequest& request);
  void deliver(const BarrierAnswer& answer);

  dsm::Messenger& node_;
  std::mutex mutex_;  // Handlers take it, so no heap access or safepoint may lie within.
  BarrierManager manager_;
  std::unordered_map<threads::ThreadNumber, Waiter*> waiters_;
};

}  // namespace cojvm::monitors
