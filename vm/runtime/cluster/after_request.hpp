#pragma once

#include <functional>

namespace cojvm::vm {

/// Runs an action once: as soon as the calling thread's next request to another node has left, or else at its own end.
/// A thread has one at a time.
class AfterRequest {
 public:
  explicit AfterRequest(std::function<void()> action);
  ~AfterRequest() { run_pending(); }
  AfterRequest(const AfterRequest&) = delete;
  AfterRequest& operator=(const AfterRequest&) = delete;

  static void run_pending();

 private:
  std::function<void()> action_;
};

}  // namespace cojvm::vm
