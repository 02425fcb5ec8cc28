// From compiled code back to the interpreter.

#include <alloca.h>

#include <cstdarg>

#include "jit/cpu/runtime_calls.hpp"
#include "jit/frontend/failure.hpp"
#include "vm/interpreter/interpreter.hpp"
#include "vm/runtime/regions.hpp"
#include "vm/runtime/vm.hpp"

namespace cojvm::jit::runtime {
namespace {

using Source = ExitPoint::Source;

/// Left by one call for the cold exit that follows it.
thread_local std::uint32_t failed_region_bci = 0;

template <typename ValueOf>
vm::Value resume_at(JavaThread& thread, ExitPoint& exit, ValueOf value_of) {
  // On the stack, where the collector sees the references.
  auto* values = static_cast<vm::Value*>(alloca(exit.slots.size() * sizeof(vm::Value)));
  auto* const frames = static_cast<vm::ResumedFrame*>(alloca(exit.frames.size() * sizeof(vm::ResumedFrame)));
  std::ranges::transform(exit.slots, values, [&](const ExitPoint::Slot& slot) {
    return slot.source == Source::constant ? vm::Value{slot.bits} : value_of(slot);
  });

  const std::span resumed(frames, exit.frames.size());
  for (std::size_t i = 0; i < resumed.size(); ++i) {
    const auto [method, bci, stack_depth] = exit.frames[i];
    resumed[i] = {method, bci, stack_depth, values + 1, values->object()};
    values += 1 + method->code->max_locals + stack_depth;
  }
  if (exit.reason == ExitReason::region_failed) resumed.back().bci = failed_region_bci;
  Code& code = *exit.code;
  ++code.exits_under_way;
  code.observer.exit_taken(thread, exit);
  const vm::Value result = vm::resume(thread, resumed);
  --code.exits_under_way;
  return result;
}

vm::Value resume_from_places(ExitPoint* exit, const std::byte* registers) noexcept {
  return resume_at(*JavaThread::current(), *exit, [&](const ExitPoint::Slot& slot) {
    return *reinterpret_cast<const vm::Value*>(registers + slot.bits);
  });
}

}  // namespace

void run_region(JavaThread& thread, const CodeSite* site, vm::Value* locals) noexcept {
  const ScopedSite scope(thread, site);
  const vm::ScopedPin pin(thread.itinerary);
  failed_region_bci = vm::the_vm.regions->run(thread, *site->method, site->bci, locals);
}

vm::Value cold_exit(JavaThread* thread, ExitPoint* exit, ...) noexcept {
  std::va_list arguments;
  va_start(arguments, exit);
  const vm::Value result = resume_at(*thread, *exit, [&](const ExitPoint::Slot& slot) {
    return slot.source == Source::word   ? vm::Value::of(va_arg(arguments, std::int32_t))
           : slot.source == Source::real ? vm::Value::of(va_arg(arguments, double))
                                         : vm::Value::of(va_arg(arguments, std::int64_t));
  });
  va_end(arguments);
  return result;
}

[[gnu::naked]] void cold_exit_in_place() noexcept {
  asm(R"(
      sub %[bytes], %%rsp
      .set place, %c[integers]
      .irp register, rax, rcx, rdx, rbx, rsp, rbp, rsi, rdi, r8, r9, r10, r11, r12, r13, r14, r15
      mov %%\register, place(%%rsp)
      .set place, place + 8
      .endr
      .irp number, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15
      movsd %%xmm\number, %c[reals] + 8 * \number(%%rsp)
      .endr
      mov %%rax, %%rdi
      mov %%rsp, %%rsi
      call %P[resume]
      add %[bytes], %%rsp
      ret)"
      :
      : [bytes] "i"(offsetof(PushedRegisters, return_address)), [integers] "i"(offsetof(PushedRegisters, integers)),
        [reals] "i"(offsetof(PushedRegisters, reals)), [resume] "i"(resume_from_places));
}

}  // namespace cojvm::jit::runtime
