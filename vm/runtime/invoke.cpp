#include "vm/runtime/invoke.hpp"

#include "vm/classes/linker.hpp"
#include "vm/cluster/calls.hpp"

namespace cojvm::vm {

Value invoke(JavaThread& thread, Method& method, const Value* arguments) {
  if (thread.is_proxy()) {
    return RemoteEntry<&invoke>::call(thread, {node_of(thread.principal), thread.principal}, method, arguments);
  }
  const Value result = method.entry.load(std::memory_order_acquire)(thread, method, arguments);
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
