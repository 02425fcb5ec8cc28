#include "vm/runtime/invoke.hpp"

#include "vm/runtime/borders.hpp"
#include "vm/runtime/classes/linker.hpp"
#include "vm/runtime/cluster/calls.hpp"

namespace cojvm::vm {
namespace {

[[gnu::noinline]] Value enter_java(JavaThread& thread, Method& method, const Value* arguments) {
  __builtin_unwind_init();  // Spills the callers' registers above the border.
  const Border border(thread, Border::Kind::into_java);
  return method.entry.load(std::memory_order_acquire)(thread, method, arguments);
}

}  // namespace

Value invoke(JavaThread& thread, Method& method, const Value* arguments) {
  if (thread.is_proxy()) return RemoteEntry<&invoke>::call(thread, {thread.itinerary.whereabouts}, method, arguments);
  const ScopedPin pin(thread.itinerary);
  return invoke_unpinned(thread, method, arguments);
}

Value invoke_unpinned(JavaThread& thread, Method& method, const Value* arguments) {
  const Value result = enter_java(thread, method, arguments);
  throw_if_pending(thread);
  return result;
}

Value dispatch(JavaThread& thread, Method& method, const Value* arguments) {
  if (method.is_static()) {
    initialize(thread, *method.owner);
    return invoke(thread, method, arguments);
  }
  return invoke(thread, select_method(thread, class_of(non_null(thread, arguments[0].object())), method), arguments);
}

}  // namespace cojvm::vm
