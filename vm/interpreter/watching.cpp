#include "vm/interpreter/watching.hpp"

#include "vm/interpreter/interpreter.hpp"

namespace cojvm::vm {

Value interpret_watched(JavaThread& thread, Method& method, const Value* arguments) noexcept {
  method.calls_until_hot = method.loops_until_hot = INT32_MAX;
  return interpret(thread, method, arguments);
}

}  // namespace cojvm::vm
