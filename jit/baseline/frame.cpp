// Ways into and out of baseline code.

#include "jit/baseline/generator.hpp"
#include "jit/baseline/helpers.hpp"
#include "vm/interpreter/interpreter.hpp"
#include "vm/runtime/exceptions.hpp"
#include "vm/runtime/vm.hpp"

namespace cojvm::jit::baseline {

using vm::InterpretedFrame;
using vm::JavaThread;

namespace {

/// A bci fits below it, and the stack's depth above.
constexpr unsigned kDepthShift = 16;

}  // namespace

void Generator::emit_entry() {
  const Label overflow = as_.newLabel();
  as_.lea(x86::rax, x86::ptr(x86::rsp, -static_cast<std::int32_t>(frame_bytes_)));
  as_.cmp(x86::rax, x86::ptr(x86::rdi, offsetof(JavaThread, stack_limit)));
  as_.jb(overflow);
  aside([this, overflow] {
    as_.bind(overflow);
    as_.mov(x86::rax, reinterpret_cast<std::uintptr_t>(vm::raise_stack_overflow));
    as_.jmp(x86::rax);
  });
  open_frame();

  unsigned slot = 0;
  const auto copy_argument = [&](vm::BasicType type) {
    as_.mov(sized(x86::rax, std::max(vm::bytes_of(type), 4U)), x86::ptr(x86::rdx, slot * sizeof(vm::Value)));
    as_.mov(OperandStack::local(slot), x86::rax);
    slot += vm::slots_of(type);
  };
  if (!method_.is_static()) copy_argument(vm::BasicType::reference);
  for (const std::string_view parameter : vm::Signature(method_.descriptor).parameters)
    copy_argument(vm::basic_type_of(parameter));
  // Otherwise nothing reads a local before the method has set it.
  if (!region_entries_.empty() || !outline_.return_addresses().empty()) {
    for (; slot < method_.max_locals; ++slot) as_.mov(OperandStack::local(slot), 0);
  }
  link_frame();

  const Label body = as_.newLabel();
  const Label attend = aside([this, body] {
    save_position();
    as_.mov(x86::rdi, kThread);
    as_.lea(x86::rsi, frame_field(0));
    call(vm::attend_to_entry);
    as_.jmp(body);
  });
  if (code_.counts) as_.sub(x86::dword_ptr(x86::rsi, offsetof(vm::Method, calls_until_hot)), 1);
  if (method_.has(vm::flag::kSynchronized)) {
    as_.jmp(attend);
  } else {
    if (code_.counts) as_.js(attend);
    as_.cmp(thread_field(offsetof(JavaThread, poll_requested), 4), 0);
    as_.jne(attend);
  }
  as_.bind(body);
}

/// As vm::BaselineLoop::Enter.
void Generator::emit_loop_entry() {
  code_.loop_entry_offset = as_.offset();
  open_frame();
  as_.mov(x86::rdi, x86::rsp);
  as_.mov(x86::ecx, method_.max_locals + method_.max_stack);
  as_.rep().movs(x86::qword_ptr(x86::rdi), x86::qword_ptr(x86::rsi));
  as_.mov(x86::rsi, &method_);
  link_frame();
  as_.jmp(x86::rdx);
}

void Generator::open_frame() {
  as_.push(kThread);
  as_.push(kCells);
  as_.sub(x86::rsp, frame_bytes_);
  as_.mov(kThread, x86::rdi);
  as_.mov(kCells, method_.cells.load());
}

/// With the method in rsi.
void Generator::link_frame() {
  as_.mov(x86::rax, thread_field(offsetof(JavaThread, top_frame)));
  as_.mov(frame_field(offsetof(InterpretedFrame, caller)), x86::rax);
  as_.mov(frame_field(offsetof(InterpretedFrame, method)), x86::rsi);
  as_.mov(frame_field(offsetof(InterpretedFrame, pc)), kCells);
  as_.mov(frame_field(offsetof(InterpretedFrame, locals)), x86::rsp);
  as_.mov(frame_field(offsetof(InterpretedFrame, locked)), 0);
  as_.lea(x86::rax, frame_field(0));
  as_.mov(thread_field(offsetof(JavaThread, top_frame)), x86::rax);
}

void Generator::emit_exit() {
  if (method_.has(vm::flag::kSynchronized)) {
    as_.mov(x86::rdi, kThread);
    as_.lea(x86::rsi, frame_field(0));
    as_.mov(x86::rdx, x86::rax);
    call(vm::leave_frame);
  } else {
    as_.mov(x86::rcx, frame_field(offsetof(InterpretedFrame, caller)));
    as_.mov(thread_field(offsetof(JavaThread, top_frame)), x86::rcx);
  }
  as_.add(x86::rsp, frame_bytes_);
  as_.pop(kCells);
  as_.pop(kThread);
  as_.ret();
}

void Generator::emit_stand_in() {
  const Label positioned = as_.newLabel();
  const Label any_reason = as_.newLabel();
  const auto give_reason = [&](const Label& way, Detour reason, const Label& next) {
    as_.bind(way);
    as_.mov(x86::edx, raw(reason));
    as_.short_().jmp(next);
  };
  give_reason(unwind_, Detour::rare, positioned);
  give_reason(rare_, Detour::rare, any_reason);
  give_reason(missing_, Detour::missing, any_reason);
  give_reason(loop_needs_attention_, Detour::loop, any_reason);

  as_.bind(any_reason);
  as_.movzx(x86::ecx, x86::ax);
  as_.lea(x86::rcx, x86::ptr(kCells, x86::rcx, std::countr_zero(vm::kCellBytes)));
  as_.mov(frame_field(offsetof(InterpretedFrame, pc)), x86::rcx);
  as_.shr(x86::eax, kDepthShift);
  as_.lea(x86::rax, x86::ptr(x86::rsp, x86::rax, std::countr_zero(sizeof(vm::Value)),
                             static_cast<std::int32_t>(method_.max_locals * sizeof(vm::Value))));
  as_.mov(frame_field(offsetof(InterpretedFrame, live_top)), x86::rax);

  as_.bind(positioned);
  as_.mov(x86::rdi, kThread);
  as_.lea(x86::rsi, frame_field(0));
  as_.mov(x86::rcx, &code_);
  call(take_detour);
  as_.test(x86::rdx, x86::rdx);
  as_.short_().jz(exit_);
  as_.jmp(x86::rdx);
  as_.bind(exit_);
  emit_exit();
}

void Generator::save_position() {
  as_.lea(x86::rax, x86::ptr(kCells, static_cast<std::int32_t>(instruction_.bci * vm::kCellBytes)));
  as_.mov(frame_field(offsetof(InterpretedFrame, pc)), x86::rax);
  as_.lea(x86::rax, stack_.place(0));
  as_.mov(frame_field(offsetof(InterpretedFrame, live_top)), x86::rax);
}

void Generator::check_pending() {
  as_.cmp(thread_field(offsetof(JavaThread, pending_exception)), 0);
  // A yield needs the interpreter as a handler does.
  as_.jne(method_.code->handlers.empty() && !vm::has_continuations() ? exit_ : unwind_);
}

Label Generator::aside(std::function<void()> body) {
  return asides_.emplace_back(as_.newLabel(), instruction_, stack_.state(), std::move(body)).label;
}

Label Generator::to_interpreter() {
  return aside([this] { jump_to_interpreter(rare_); });
}

void Generator::jump_to_interpreter(const Label& way) {
  stack_.flush();
  as_.mov(x86::eax, stack_.depth() << kDepthShift | instruction_.bci);
  as_.jmp(way);
  is_reachable_ = false;
}

void Generator::leave_out() { jump_to_interpreter(missing_); }

}  // namespace cojvm::jit::baseline
