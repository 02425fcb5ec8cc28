#pragma once

#include <functional>

#include "dsm/node.hpp"

namespace cojvm::dsm {

/// Passes faults in `range` to `resolve`, which returns whether it changed or waited for anything. Others crash the
/// process. There is one at a time.
///
/// `resolve` runs in a signal handler, but the signal comes from the thread's own access to the heap. Code that holds
/// the protocol's lock or the allocator's never makes one, so `resolve` may lock and allocate.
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
