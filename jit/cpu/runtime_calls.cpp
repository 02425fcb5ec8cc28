#include "jit/cpu/runtime_calls.hpp"

#include "jit/frontend/failure.hpp"
#include "vm/interpreter/moves.hpp"
#include "vm/runtime/borders.hpp"
#include "vm/runtime/classes/linker.hpp"
#include "vm/runtime/exceptions.hpp"
#include "vm/runtime/objects.hpp"
#include "vm/runtime/partial_writes.hpp"
#include "vm/runtime/synchronization.hpp"

namespace cojvm::jit::runtime {
namespace {

using vm::the_vm;

template <typename Make>
Object* allocate_with(JavaThread& thread, Make make) {
  return vm::leave_java(thread, {}, [&] { return vm::Value::of(vm::guarded(make)); }).object();
}

}  // namespace

std::int32_t splits_slot(const Object* base, std::int64_t offset, std::int64_t bytes) noexcept {
  return vm::splits_slot(base, offset, bytes) ? 1 : 0;
}

Object* mirror_of(const Object* object) noexcept { return vm::class_of(object).mirror; }

Object* allocate(JavaThread& thread, Class* klass, std::int32_t length) noexcept {
  return allocate_with(thread, [&] {
    return klass->is_array() ? vm::new_array(thread, *klass, length) : vm::new_instance(thread, *klass);
  });
}

Object* allocate_nested(JavaThread& thread, Class* klass, const std::int32_t* lengths, std::int32_t count) noexcept {
  return allocate_with(thread, [&] { return vm::new_multi_array(thread, *klass, std::span(lengths, count)); });
}

void initialize(JavaThread& thread, const CodeSite* site, Class* klass) noexcept {
  const ScopedSite scope(thread, site);
  vm::guarded([&] { vm::initialize(thread, *klass); });
}

void overflow_stack(JavaThread& thread, const CodeSite* site) noexcept {
  const ScopedSite scope(thread, site);
  vm::raise_stack_overflow(thread);
}

std::int32_t report_heat(JavaThread& thread, Code* code) noexcept {
  return code->observer.quick_code_is_hot(thread, *code) ? 1 : 0;
}

std::int32_t leaves_to_move(JavaThread& thread) noexcept {
  if (!vm::is_free_to_move(thread)) return 0;
  // The interpreter may yet find that the thread has to stay.
  thread.itinerary.pay(vm::Itinerary::kPriceOfMove / 4);
  return 1;
}

std::int32_t try_unlock(JavaThread& thread, Object* object) noexcept {
  return the_vm.monitors->exit(thread, object) ? 1 : 0;
}

void begin_access(JavaThread& thread, const CodeSite* site, const void* address, std::int32_t is_write) noexcept {
  const ScopedSite scope(thread, site);
  the_vm.monitors->begin_access(thread, address, is_write != 0 ? monitors::Access::write : monitors::Access::read);
}

void end_access(JavaThread& thread, const void* entry) noexcept {
  thread.access_in_flight.store(entry, std::memory_order_relaxed);
  the_vm.monitors->end_access(thread);
}

// The program is past the `new`, so no handler expects an OutOfMemoryError from it.
Object* rebuild(Class* klass, std::int32_t length) noexcept {
  const std::size_t bytes = klass->is_array() ? vm::array_bytes(*klass, length) : klass->shape.instance_bytes;
  return JavaThread::current()->allocate_overdue(klass->id, length, bytes, klass->shape.content);
}

void relock(Object* rebuilt, std::int32_t times) noexcept {
  for (; times > 0; --times) vm::enter_monitor(*JavaThread::current(), rebuilt);
}

}  // namespace cojvm::jit::runtime
