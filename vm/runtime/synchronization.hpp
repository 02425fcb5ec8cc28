#pragma once

#include <atomic>

#include "monitors/monitors.hpp"
#include "vm/runtime/java_thread.hpp"
#include "vm/runtime/vm.hpp"

namespace cojvm::vm {

void enter_contended_monitor(JavaThread& thread, Object* object) noexcept;

inline void enter_monitor(JavaThread& thread, Object* object) noexcept {
  if (!the_vm.monitors->try_enter(thread, object)) enter_contended_monitor(thread, object);
}
/// The same, for the method of the top Frame.
void enter_monitor_from_java(JavaThread& thread, Object* object) noexcept;
/// If the thread is not the owner, makes IllegalMonitorStateException pending.
void exit_monitor(JavaThread& thread, Object* object) noexcept;

class ScopedMonitor {
 public:
  ScopedMonitor(JavaThread& thread, Object* object) : thread_(thread), object_(object) {
    enter_monitor(thread, object);
  }
  ~ScopedMonitor() { exit_monitor(thread_, object_); }
  ScopedMonitor(const ScopedMonitor&) = delete;
  ScopedMonitor& operator=(const ScopedMonitor&) = delete;

 private:
  JavaThread& thread_;
  Object* object_;
};

/// Runs one atomic operation on a heap location so that it is sequentially consistent across the cluster.
template <typename T, typename Operation>
T atomically(JavaThread& thread, T& place, monitors::Access access, Operation operation) {
  if (!the_vm.is_distributed) return operation(std::atomic_ref<T>(place));
  the_vm.monitors->begin_access(thread, &place, access);
  const T result = operation(std::atomic_ref<T>(place));
  the_vm.monitors->end_access(thread);
  return result;
}

template <typename Operation>
Object* atomically(JavaThread& thread, ReferenceSlot& slot, monitors::Access access, Operation operation) {
  return atomically(thread, slot.without_barrier(), access, [&](std::atomic_ref<Object*> cell) {
    if (access == monitors::Access::write) heap::dirty_card(&slot);
    return operation(cell);
  });
}

/// The opposite of heap::Stored.
template <typename Place>
using Loaded = std::conditional_t<std::is_same_v<Place, ReferenceSlot>, Object*, Place>;

template <typename Place>
Loaded<Place> load_volatile(JavaThread& thread, Place& place) {
  return atomically(thread, place, monitors::Access::read, [](auto cell) { return cell.load(); });
}

/// Returns the value that was there.
template <typename Place>
Loaded<Place> store_volatile(JavaThread& thread, Place& place, Loaded<Place> value) {
  return atomically(thread, place, monitors::Access::write, [=](auto cell) { return cell.exchange(value); });
}

/// Returns the value that was there.
template <typename Place>
Loaded<Place> compare_and_exchange(JavaThread& thread, Place& place, Loaded<Place> expected, Loaded<Place> value) {
  return atomically(thread, place, monitors::Access::write, [&](auto cell) {
    cell.compare_exchange_strong(expected, value);
    return expected;
  });
}

}  // namespace cojvm::vm
