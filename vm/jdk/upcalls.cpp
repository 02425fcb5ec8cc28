// C functions that call a method handle. They lie on the first node, and the Java code runs where its thread does.
#include <sys/mman.h>

#include "vm/jdk/builtins.hpp"
#include "vm/jdk/foreign_abi.hpp"
#include "vm/jdk/method_handles.hpp"
#include "vm/jdk/signals.hpp"
#include "vm/jdk/threads.hpp"
#include "vm/runtime/roots.hpp"

namespace cojvm::vm::jdk {
namespace {

using dsm::kPageBytes;

const KnownClass kMethodHandle("java/lang/invoke/MethodHandle");
const KnownField<Object*> kType(kMethodHandle, "type", "Ljava/lang/invoke/MethodType;");
const KnownClass kCallRegs("jdk/internal/foreign/abi/UpcallLinker$CallRegs", kSince21);
const KnownField<Object*> kArguments(kCallRegs, "argRegs", "[Ljdk/internal/foreign/abi/VMStorage;");
const KnownField<Object*> kResults(kCallRegs, "retRegs", "[Ljdk/internal/foreign/abi/VMStorage;");

struct Upcall {
  Object* handle;  ///< Retained.
  CallPlan plan;
};

/// A function is a thunk that jumps through its Slot, one page on, with that slot's address in r10.
struct Slot {
  void (*entry)();
  Upcall* upcall;
};
/// lea r10, [rip + page - 7]; jmp [r10]
constexpr std::array<std::uint8_t, 10> kThunk{0x4C, 0x8D, 0x15, 0xF9, 0x0F, 0x00, 0x00, 0x41, 0xFF, 0x22};
static_assert(kPageBytes == 0x1000 && kThunk.size() <= sizeof(Slot));

/// A thread that native code has started becomes a daemon at its first upcall, and stays one to its end.
JavaThread& attach() {
  static const pthread_key_t kAttached = [] {
    pthread_key_t key{};
    pthread_key_create(&key, [](void* attached) {
      const std::unique_ptr<JavaThread> thread(static_cast<JavaThread*>(attached));
      thread->end_foreign_code();
      detach_thread(*thread);
    });
    return key;
  }();
  unblock_fault_signals();
  auto* thread = new JavaThread;
  guarded([&] { attach_thread(*thread, nullptr, {}, ThreadRole::program, true); });
  if (thread->pending_exception != nullptr) base::fatal("cannot attach a native thread for an upcall");
  thread->begin_foreign_code();
  pthread_setspecific(kAttached, thread);
  return *thread;
}

void call_handle(JavaThread& thread, const Upcall& upcall, CallRegisters& registers) {
  const CallPlan& plan = upcall.plan;
  std::array<std::uint64_t, 4> return_buffer{};
  registers.return_buffer = reinterpret_cast<std::uintptr_t>(return_buffer.data());
  std::vector<Value> arguments{Value::of(upcall.handle)};
  for (const auto& [type, storage] : plan.arguments)
    arguments.insert(arguments.end(), slots_of(type), from_register(storage->in(registers), type));
  const Value result = invoke(thread, method_handle_target(upcall.handle), arguments.data());
  const std::uint64_t* next = return_buffer.data();
  for (const Storage& storage : plan.results) {
    storage.in(registers) = plan.results.size() == 1 ? to_register(result, plan.result_type) : *next;
    next += storage.bytes() / sizeof *next;
  }
}

void serve_upcall(CallRegisters* registers, const Slot* slot) noexcept {
  const int error = errno;
  JavaThread& thread = JavaThread::current() != nullptr ? *JavaThread::current() : attach();
  thread.running([&] {
    guarded([&] { call_handle(thread, *slot->upcall, *registers); });
    // The library's own code ends the program at any exception, unless that leaves it no stack or memory to do so.
    if (Object* thrown = take_exception(thread)) base::fatal("an upcall has thrown {}", class_of(thrown).java_name());
  });
  errno = error;
}

static_assert(sizeof(CallRegisters) == 184 && offsetof(CallRegisters, vectors) == 80 &&
              offsetof(CallRegisters, stack) == 144);

[[gnu::naked]] void enter_upcall() {
  asm(R"(
    sub $184, %%rsp
    .cfi_adjust_cfa_offset 184
    mov %%rcx, 8(%%rsp)
    mov %%rdx, 16(%%rsp)
    mov %%rsi, 48(%%rsp)
    mov %%rdi, 56(%%rsp)
    mov %%r8, 64(%%rsp)
    mov %%r9, 72(%%rsp)
    .irp number, 0, 1, 2, 3, 4, 5, 6, 7
    movq %%xmm\number, 80 + 8 * \number(%%rsp)
    .endr
    lea 192(%%rsp), %%rax
    mov %%rax, 144(%%rsp)
    mov %%rsp, %%rdi
    mov %%r10, %%rsi
    call %P[serve]
    mov 0(%%rsp), %%rax
    mov 16(%%rsp), %%rdx
    movq 80(%%rsp), %%xmm0
    movq 88(%%rsp), %%xmm1
    add $184, %%rsp
    .cfi_adjust_cfa_offset -184
    ret)"
      :
      : [serve] "i"(serve_upcall));
}

std::mutex slots_mutex;
std::vector<Slot*> free_slots;

/// Null if there is no memory.
Slot* take_slot() {
  const std::lock_guard lock(slots_mutex);
  if (free_slots.empty()) {
    void* pages = mmap(nullptr, 2 * kPageBytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (pages == MAP_FAILED) return nullptr;
    auto* const code = static_cast<std::uint8_t*>(pages);
    for (std::uint8_t* thunk = code; thunk < code + kPageBytes; thunk += sizeof(Slot)) std::ranges::copy(kThunk, thunk);
    if (mprotect(code, kPageBytes, PROT_READ | PROT_EXEC) != 0) return nullptr;
    for (std::size_t offset = 0; offset < kPageBytes; offset += sizeof(Slot))
      free_slots.push_back(reinterpret_cast<Slot*>(code + kPageBytes + offset));
  }
  Slot* slot = free_slots.back();
  free_slots.pop_back();
  return slot;
}

std::uintptr_t make_function(Object* handle, Object* /*abi*/, Object* storages) {
  Slot* slot = take_slot();
  if (slot == nullptr) return 0;
  *slot = {enter_upcall, new Upcall{handle, CallPlan(kType(handle), kArguments(storages), kResults(storages))}};
  retain(handle);
  return reinterpret_cast<std::uintptr_t>(slot) - kPageBytes;
}

bool free_function(std::int64_t function) {
  auto* slot = reinterpret_cast<Slot*>(function + kPageBytes);
  const std::unique_ptr<Upcall> upcall(std::exchange(slot->upcall, nullptr));
  release(upcall->handle);
  const std::lock_guard lock(slots_mutex);
  free_slots.push_back(slot);
  return true;
}

const Builtins kBuiltins[] = {
    {"jdk/internal/foreign/abi/UpcallLinker",
     kSince21,
     {{"registerNatives()V", nothing},
      {"makeUpcallStub(Ljava/lang/invoke/MethodHandle;Ljdk/internal/foreign/abi/ABIDescriptor;Ljdk/internal/foreign/"
       "abi/UpcallLinker$CallRegs;ZJ)J",
       central<make_function>}}},
    {"jdk/internal/foreign/abi/UpcallStubs",
     kSince21,
     {{"registerNatives()V", nothing}, {"freeUpcallStub0(J)Z", central<free_function>}}},
};

}  // namespace
}  // namespace cojvm::vm::jdk
