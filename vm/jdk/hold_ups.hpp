#pragma once

// What a thread on any node waits for, and because of whom.

#include "vm/jdk/threads.hpp"

namespace cojvm::vm::jdk {

struct HoldUp {
  ThreadStatus status;
  Object* lock = nullptr;          ///< A monitor, or the blocker of a parked thread.
  Class* awaited_class = nullptr;  ///< Whose initialisation the thread waits for. Its status is then runnable.
  Object* owner = nullptr;         ///< The Thread that holds the lock, or initialises the class.
};

/// The parts of the answer are not from one instant.
HoldUp what_holds_up(JavaThread& thread, Object* target);
/// The same for a thread that has been seen with this status, and this monitor, blocker or class.
HoldUp explain_wait(JavaThread& thread, Object* target, ThreadStatus status, Object* awaited);

/// LockSupport's blocker.
ReferenceSlot& park_blocker_of(Object* thread_object);
/// AbstractOwnableSynchronizer.
const Class& synchronizer_class();
/// The Thread that has a lock of java.util.concurrent to itself. Null for any other object.
Object* synchronizer_owner(Object* object);

/// Those of a Thread[] that wait for each other in a cycle, through hold-ups for which `counts` is true. No thread is
/// stopped, and yet there was an instant at which each cycle was whole.
std::vector<Object*> deadlocked_among(JavaThread& thread, Object* threads, bool (*counts)(const HoldUp&));

}  // namespace cojvm::vm::jdk
