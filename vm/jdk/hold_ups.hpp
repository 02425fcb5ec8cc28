#pragma once

// What a thread on any node waits for, and because of whom. The answers are not from one instant.

#include "vm/jdk/threads.hpp"

namespace cojvm::vm::jdk {

struct HoldUp {
  ThreadStatus status;
  Object* lock = nullptr;          ///< A monitor, or the blocker of a parked thread.
  Class* awaited_class = nullptr;  ///< Whose initialisation the thread waits for. Its status is then runnable.
  Object* owner = nullptr;         ///< The Thread that holds the lock, or initialises the class.

  bool is_parked() const { return status == ThreadStatus::parked || status == ThreadStatus::parked_timed; }
};

HoldUp what_holds_up(JavaThread& thread, Object* target);

/// Those of a Thread[] that wait for each other in a cycle, through hold-ups for which `counts` is true.
std::vector<Object*> deadlocked_among(JavaThread& thread, Object* threads, bool (*counts)(const HoldUp&));

}  // namespace cojvm::vm::jdk
