#pragma once

#include <mutex>

#include "dsm/address_space.hpp"

// The order of the locks from `dsm` to `monitors`. A thread takes one only while it holds none from its own line or a
// later one. A lock of the layers above belongs on line 3 if a handler takes it, and before line 2 otherwise.
//
//     1. threads::Registry::stopper_mutex_   through a stop of the node's threads
//     2. EventLoop::receiver_mutex_          while a thread receives, and runs handlers and timers
//     3. monitors::TokenService::mutex_, monitors::Barriers::mutex_, heap::Heap::State::budget_mutex
//     4. heap::Heap::State::mutex, heap::Exchange::mutex_, heap::Space::mutex_, threads::Registry::mutex_
//     5. threads::Thread::event_mutex_, the ProtocolMutex, and the two locks of the marking team
//
// A fault takes 2, 5 and, through the handlers that it runs, 3 and 4. So from line 2 on, a lock's holder touches no
// page of the heap. Nor does it reach a safepoint, since the collector needs messages to be handled.

namespace cojvm::dsm {

/// Guards the protocol and the transport. Its holder is privileged, and so takes no faults.
class ProtocolMutex {
 public:
  explicit ProtocolMutex(const AddressSpace& space) : space_(space) {}

  void lock() {
    mutex_.lock();
    space_.set_privileged(true);
  }
  void unlock() {
    space_.set_privileged(false);
    mutex_.unlock();
  }

 private:
  const AddressSpace& space_;
  std::mutex mutex_;
};

}  // namespace cojvm::dsm
