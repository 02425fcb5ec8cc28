#pragma once

// Thread.interrupted is the truth; the thread's interrupt signal only wakes it, so each wait clears the signal first
// and reads the field afterwards.

#include <chrono>

#include "vm/runtime/java_thread.hpp"

namespace cojvm::vm::jdk {

template <typename Unit>
std::chrono::steady_clock::time_point deadline_after(Unit delay) {
  constexpr std::chrono::years kForever{100};
  return std::chrono::steady_clock::now() + std::min<Unit>(delay, kForever);
}

/// Call it before waiting.
bool is_interrupted(JavaThread& thread);
/// Clears the interrupt that it reports.
void throw_if_interrupted(JavaThread& thread, std::string_view message = {});

}  // namespace cojvm::vm::jdk
