#include "vm/jdk/downcalls.hpp"

#include <alloca.h>

#include <cstring>

#include "vm/jdk/builtins.hpp"
#include "vm/jdk/foreign_abi.hpp"
#include "vm/jdk/mapped_faults.hpp"
#include "vm/runtime/native_copies.hpp"

namespace cojvm::vm::jdk {
namespace {

const KnownClass kEntryPoint("jdk/internal/foreign/abi/NativeEntryPoint", kSince21);
/// It points into the first node's memory.
const KnownField<std::uintptr_t> kPlan(kEntryPoint, "downcallStubAddress", "J");

static_assert(offsetof(CallRegisters, vectors) == 80 && offsetof(CallRegisters, stack) == 144 &&
              offsetof(CallRegisters, stack_words) == 152 && offsetof(CallRegisters, target) == 160);

/// `stack_words` is even, which keeps the stack aligned.
[[gnu::naked]] void call_with(CallRegisters* /*registers*/) {
  asm(R"(
    push %rbp
    .cfi_adjust_cfa_offset 8
    .cfi_offset %rbp, -16
    mov %rsp, %rbp
    .cfi_def_cfa_register %rbp
    push %rdi
    push %rdi
    mov %rdi, %r11
    mov 144(%r11), %rsi
    mov 152(%r11), %rcx
    jrcxz 2f
1:  push -8(%rsi, %rcx, 8)
    dec %rcx
    jnz 1b
2:
    .irp number, 0, 1, 2, 3, 4, 5, 6, 7
    movq 80 + 8 * \number(%r11), %xmm\number
    .endr
    mov 0(%r11), %rax
    mov 8(%r11), %rcx
    mov 16(%r11), %rdx
    mov 48(%r11), %rsi
    mov 56(%r11), %rdi
    mov 64(%r11), %r8
    mov 72(%r11), %r9
    call *160(%r11)
    mov -8(%rbp), %r11
    mov %rax, 0(%r11)
    mov %rdx, 16(%r11)
    movq %xmm0, 80(%r11)
    movq %xmm1, 88(%r11)
    leave
    .cfi_def_cfa %rsp, 8
    ret)");
}

/// The arrays behind heap segments, which a critical function may be given.
class LentArrays {
 public:
  LentArrays() = default;
  ~LentArrays() {
    for (const auto& [array, copy] : copies_) {
      write_changes(array, copy);
      std::free(copy);
    }
  }
  LentArrays(const LentArrays&) = delete;
  LentArrays& operator=(const LentArrays&) = delete;

  /// Of a base, which may be null, and an offset.
  std::uint64_t address_of(JavaThread& thread, Object* array, std::uint64_t offset) {
    if (array == nullptr || !the_vm.is_distributed) return reinterpret_cast<std::uintptr_t>(array) + offset;
    if (!copies_.contains(array)) copies_.emplace(array, copy_for_native_code(thread, array));
    return reinterpret_cast<std::uintptr_t>(copies_[array]) + offset - heap::kHeaderBytes;
  }

 private:
  std::map<Object*, void*> copies_;
};

std::size_t stack_words_of(const CallPlan& plan) {
  std::size_t words = 0;
  for (const auto& [type, storage] : plan.arguments) {
    if (storage && storage->kind == Storage::Kind::stack) words = std::max(words, storage->index / sizeof(Value) + 1);
  }
  return words + words % 2;
}

std::uint64_t call_here(JavaThread& thread, const CallPlan& plan, const Value* argument) {
  CallRegisters registers{.stack_words = stack_words_of(plan)};
  registers.stack = static_cast<std::uint64_t*>(alloca(registers.stack_words * sizeof(std::uint64_t)));
  LentArrays arrays;
  for (const auto& [type, storage] : plan.arguments) {
    if (storage) {
      storage->in(registers) = type == BasicType::reference
                                   ? arrays.address_of(thread, argument[0].object(), argument[1].bits)
                                   : to_register(*argument, type);
    }
    argument += slots_of(type);
  }
  restore_mapped_pages();
  const int error = thread.blocked([&] {
    call_with(&registers);
    return errno;
  });
  if (registers.captured_state != 0) *reinterpret_cast<int*>(registers.captured_state) = error;
  if (plan.results.size() == 1) return from_register(plan.results[0].in(registers), plan.result_type).bits;
  auto* buffer = reinterpret_cast<std::byte*>(registers.return_buffer);
  for (const Storage& result : plan.results)
    std::memcpy(std::exchange(buffer, buffer + result.bytes()), &result.in(registers), sizeof(std::uint64_t));
  return 0;
}

std::uint64_t call_for_principal(JavaThread& proxy, const CallPlan* plan, const std::vector<Value>& arguments) {
  return call_here(proxy, *plan, arguments.data());
}

Value call_near_library(JavaThread& thread, Method& primitive, const Value* arguments) noexcept {
  if (reinterpret_cast<std::uintptr_t>(__builtin_frame_address(0)) < thread.stack_limit) {
    raise_stack_overflow(thread);
    return {};
  }
  const Value* const entry_point = arguments + primitive.argument_slots - 1;
  const auto* plan = reinterpret_cast<const CallPlan*>(kPlan(entry_point->object()));
  return {guarded([&] {
    if (the_vm.is_first_node) return call_here(thread, *plan, arguments);
    return on_first_node<&call_for_principal>(thread, plan, std::vector(arguments, entry_point));
  })};
}

CallPlan* make_plan(Object* method_type, Object* /*abi*/, Object* arguments, Object* results) {
  return new CallPlan(method_type, arguments, results);
}

bool free_plan(std::int64_t plan) {
  delete reinterpret_cast<CallPlan*>(plan);
  return true;
}

const Builtins kBuiltins(
    kEntryPoint.name(), kSince21,
    {
        {"registerNatives()V", nothing},
        {"makeDowncallStub(Ljava/lang/invoke/MethodType;Ljdk/internal/foreign/abi/ABIDescriptor;[Ljdk/internal/foreign/"
         "abi/VMStorage;[Ljdk/internal/foreign/abi/VMStorage;ZIZ)J",
         central<make_plan>},
        {"freeDowncallStub0(J)Z", central<free_plan>},
    });

}  // namespace

Value call_down(JavaThread& thread, Method& primitive, const Value* arguments) noexcept {
  return lengthy<call_near_library>(thread, primitive, arguments);
}

}  // namespace cojvm::vm::jdk
