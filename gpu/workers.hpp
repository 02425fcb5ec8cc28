#pragma once

#include <chrono>
#include <functional>

#include "vm/runtime/java_thread.hpp"

namespace cojvm::gpu {

using Task = std::function<void(vm::JavaThread& thread, std::size_t index)>;

/// Runs the task for each index below `count`, starting them in order, on the caller and up to `threads - 1` others.
/// Those come from a pool that grows as needed, so a task may block. A safepoint, also between tasks.
void run_tasks(vm::JavaThread& caller, std::size_t count, unsigned threads, const Task& task);

/// Runs the task for each of `count` nodes' shares, side by side. For another node it should begin with a call there.
/// The `own` share, if it is among them, starts once those have left, or they would wait for a core until it has ended.
void run_shares(vm::JavaThread& caller, std::size_t count, std::size_t own, const Task& task);

/// Runs the task on a thread of the pool, and waits for it. False if the system has no thread to give.
bool delegate(vm::JavaThread& caller, const Task& task);

/// This node's share of its host's cores.
unsigned node_cores();

/// For at most as long as waking a thread would take. Loops tend to follow each other more closely, and so do chunks.
void spin_until(const auto& is_done) {
  constexpr auto kSpinTime = std::chrono::microseconds(50);
  if (is_done() || node_cores() == 1) return;
  const auto deadline = std::chrono::steady_clock::now() + kSpinTime;
  while (!is_done() && std::chrono::steady_clock::now() < deadline) __builtin_ia32_pause();
}

}  // namespace cojvm::gpu
