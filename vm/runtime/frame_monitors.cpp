// Nothing records which activation has entered a monitor. But a synchronized block has a handler that exits it.

#include "vm/classfile/bytecode.hpp"
#include "vm/runtime/frames.hpp"

namespace cojvm::vm {
namespace {

std::optional<std::uint32_t> local_unlocked_by(const Code& code, const ExceptionHandler& handler) {
  Instruction load = decode_instruction(code.bytecode, handler.handler);
  if (load.op == Op::astore) load = decode_instruction(code.bytecode, load.next());
  if (load.op != Op::aload || decode_instruction(code.bytecode, load.next()).op != Op::monitorexit) return std::nullopt;
  return load.index;
}

}  // namespace

std::vector<Object*> presumed_monitors(const Frame& interpreted) {
  const auto& frame = static_cast<const InterpretedFrame&>(interpreted);
  const Code& code = *frame.method->code;
  const std::uint32_t bci = bci_of(frame);
  std::vector<Object*> monitors;
  for (const ExceptionHandler& handler : code.handlers) {
    if (handler.catch_type != 0 || bci < handler.start || bci >= handler.end) continue;
    if (const auto local = local_unlocked_by(code, handler)) monitors.push_back(frame.locals[*local].object());
  }
  if (frame.method->has(flag::kSynchronized)) monitors.push_back(frame.locked.object());
  return monitors;
}

}  // namespace cojvm::vm
