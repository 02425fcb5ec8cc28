#include "vm/runtime/synchronization.hpp"

#include "vm/runtime/borders.hpp"
#include "vm/runtime/exceptions.hpp"
#include "vm/runtime/thread_status.hpp"

namespace cojvm::vm {

void enter_contended_monitor(JavaThread& thread, Object* object) noexcept {
  const ScopedStatus status(thread, ThreadStatus::blocked, object);
  the_vm.monitors->enter(thread, object);
}

void enter_monitor_from_java(JavaThread& thread, Object* object) noexcept {
  if (the_vm.monitors->try_enter(thread, object)) return;
  const Value held = Value::of(object);
  leave_java(thread, {&held, 1}, [&] {
    enter_contended_monitor(thread, object);
    return Value{};
  });
}

void exit_monitor(JavaThread& thread, Object* object) noexcept {
  if (the_vm.monitors->exit(thread, object)) return;
  raise(thread, Exception::illegal_monitor_state, "current thread is not owner");
}

}  // namespace cojvm::vm
