#pragma once

#include <chrono>

namespace cojvm::jit {

/// Adds the calling thread's processor time, while it exists, to the counter `compile_microseconds`.
class CompileTimer {
 public:
  CompileTimer();
  ~CompileTimer();
  CompileTimer(const CompileTimer&) = delete;
  CompileTimer& operator=(const CompileTimer&) = delete;

  double milliseconds() const;

 private:
  std::chrono::nanoseconds start_;
};

}  // namespace cojvm::jit
