#pragma once

// Linux lets a thread that wakes take its waker's core. Two threads that share a core and a queue then change places
// for every few items, though the queue could hold many. So a thread that sleeps very often turns *patient* for a
// while: once woken, it waits until a core is free or a time slice ends. All these act on the calling thread.

#include <chrono>

namespace cojvm::dsm {

/// Just before each sleep.
void note_sleep(std::chrono::steady_clock::time_point now);
/// Before it may start a thread or a process, which would stay patient for good.
void end_patience();
/// A thread that serves other nodes is never patient.
void allow_patience(bool is_allowed);

}  // namespace cojvm::dsm
