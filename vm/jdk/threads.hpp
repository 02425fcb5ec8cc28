#pragma once

// The life of a java.lang.Thread.

#include "vm/runtime/java_thread.hpp"

namespace cojvm::vm::jdk {

/// The values of Thread.threadStatus, which are JVMTI's bits.
enum class ThreadStatus : std::int32_t {
  unstarted = 0,
  terminated = 0x2,
  runnable = 0x5,
  sleeping = 0xE1,
  waiting = 0x191,
  waiting_timed = 0x1A1,
  parked = 0x291,
  parked_timed = 0x2A1,
  blocked = 0x401,
};

class ScopedStatus {
 public:
  ScopedStatus(JavaThread& thread, ThreadStatus status, Object* monitor = nullptr) : thread_(thread) {
    set(status, monitor);
  }
  ~ScopedStatus() { set(ThreadStatus::runnable, nullptr); }
  ScopedStatus(const ScopedStatus&) = delete;
  ScopedStatus& operator=(const ScopedStatus&) = delete;

 private:
  void set(ThreadStatus status, Object* monitor) {
    thread_.awaited_monitor.store(monitor, std::memory_order_relaxed);
    thread_.status.store(raw(status), std::memory_order_release);
  }
  JavaThread& thread_;
};

enum class ThreadRole : std::uint8_t {
  /// One of the JDK's or the VM's own. It stays on the first node, and does not count as load.
  service,
  program,
};

/// On the first node: gives a Thread object to a thread that no Thread.start made. A null group is the main one, and an
/// empty name is made up.
void attach_thread(JavaThread& thread, Object* group, std::string_view name, ThreadRole role, bool is_daemon);
/// On the first node: runs `body` in a daemon of the system group. May throw OutOfMemoryError.
void start_service_thread(JavaThread& thread, const char* name, void (*body)(JavaThread&));
/// Reports the pending exception, if any, and ends the Thread. The JavaThread may be attached again.
void detach_thread(JavaThread& thread);

/// On the first node.
void wait_for_non_daemon_threads(JavaThread& thread);
Object* all_threads(JavaThread& thread);

struct ThreadCounts {
  std::uint64_t started;
  unsigned live, peak, daemons;
};
/// On the first node.
ThreadCounts count_threads();
void reset_peak_thread_count();

/// Zero unless the thread is alive.
ThreadId id_of_thread(Object* thread_object);
ThreadStatus status_of_thread(JavaThread& thread, Object* thread_object);

}  // namespace cojvm::vm::jdk
