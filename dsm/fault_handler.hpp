#pragma once

#include <functional>

#include "dsm/addresses.hpp"

// What may run in the fault handler.
//
// It is a signal handler, but the signal comes from the thread's own access to the heap, so it interrupts only code
// that touches the heap. Neither malloc nor UCX does, nor the holder of any lock that a handler takes
// (protocol_mutex.hpp). The fault handler may therefore allocate, take those locks, send, and wait for the page. It
// runs:
//
// - the page protocol and the transport;
// - the listener of base/activity.hpp;
// - while it waits, the message handlers that were registered as InFaultHandler::safe. It stops at the first message
//   for any other, and runs no timers.
//
// A safe handler keeps to the rules for every Handler, and further:
//
// - starts no thread, which would inherit the blocked signals, and die of its first fault;
// - takes no lock that is ever held around an access to the heap;
// - leaves the interrupted thread's own state alone, but for `Thread::signal`. The thread may be anywhere between two
//   safepoints, or have a volatile access in flight;
// - throws nothing, and needs little stack, since it runs on what is left of the thread's.

namespace cojvm::dsm {

/// Passes faults in `range` to `resolve`, which returns whether it changed or waited for anything. Others crash the
/// process. There is one at a time.
class FaultHandler {
 public:
  FaultHandler(AddressRange range, std::function<bool(std::uintptr_t)> resolve);
  ~FaultHandler();
  FaultHandler(const FaultHandler&) = delete;
  FaultHandler& operator=(const FaultHandler&) = delete;

 private:
  static int on_signal(void* address, int serious);

  AddressRange range_;
  std::function<bool(std::uintptr_t)> resolve_;
};

}  // namespace cojvm::dsm
