#pragma once

// The life of a java.lang.Thread.

#include "vm/runtime/directory/placement.hpp"
#include "vm/runtime/thread_status.hpp"

namespace cojvm::vm::jdk {

/// On the first node: gives a Thread object to a thread that no Thread.start made. A null group is the main one, and an
/// empty name is made up.
void attach_thread(JavaThread& thread, Object* group, std::string_view name, ThreadRole role, bool is_daemon);
/// On the first node: runs `body` in a daemon of the system group. May throw OutOfMemoryError.
void start_service_thread(JavaThread& thread, const char* name, void (*body)(JavaThread&));
/// Reports the pending exception, if any, and ends the Thread. The JavaThread may be attached again.
void detach_thread(JavaThread& thread);

/// As in Library.
void thread_arrived(JavaThread& thread);
std::string name_of_thread(Object* thread_object);

/// On the first node.
void wait_for_non_daemon_threads(JavaThread& thread);
Object* all_threads(JavaThread& thread);

/// As Thread.currentThread.
inline Object* current_thread(const JavaThread& thread) {
  return thread.virtual_thread != nullptr ? thread.virtual_thread : thread.thread_object;
}

/// For a platform thread.
bool is_daemon(Object* thread_object);
/// Zero unless the thread is a platform thread, and alive.
ThreadId id_of_thread(Object* thread_object);
/// A thread that is not alive has only a status. A virtual one passes for runnable.
Sighting sight_thread(JavaThread& thread, Object* thread_object);

}  // namespace cojvm::vm::jdk
