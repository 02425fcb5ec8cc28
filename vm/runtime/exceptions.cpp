#include "vm/runtime/exceptions.hpp"

#include "vm/runtime/cluster/calls.hpp"
#include "vm/runtime/directory/directory.hpp"
#include "vm/runtime/library.hpp"
#include "vm/runtime/roots.hpp"

namespace cojvm::vm {
namespace {

constexpr auto kOutOfMemory = Exception::out_of_memory_error;
/// What is left of the stack's reserve while a StackOverflowError is being made.
constexpr std::size_t kLastResortBytes = 128 << 10;

constinit thread_local bool making_out_of_memory_error = false;

Object* make_exception(JavaThread& thread, Exception kind, std::string_view message, Object* cause = nullptr) {
  thread.pending_exception = nullptr;
  return the_vm.library->new_exception(thread, kind, message, cause);
}

Object* reserved_error_of_cluster(JavaThread& /*thread*/) {
  Object* reserved = directory().out_of_memory_error;
  if (reserved == nullptr) base::fatal("the heap is too small to start the class library; raise -Xmx");
  return reserved;
}

}  // namespace

void raise(JavaThread& thread, Exception kind, std::string_view message) noexcept {
  guarded([&] { thread.pending_exception = make_exception(thread, kind, message); });
}

void raise_stack_overflow(JavaThread& thread) noexcept {
  const std::uintptr_t last_resort = thread.stack_floor + kLastResortBytes;
  if (thread.stack_limit <= last_resort) base::fatal("the stack overflowed while making a StackOverflowError");
  const std::uintptr_t limit = std::exchange(thread.stack_limit, last_resort);
  raise(thread, Exception::stack_overflow_error);
  thread.stack_limit = limit;
}

void raise_bad_index(JavaThread& thread, std::int32_t index, std::int32_t length) noexcept {
  raise(thread, Exception::array_index_out_of_bounds,
        fmt::format("Index {} out of bounds for length {}", index, length));
}

void raise_bad_store(JavaThread& thread, Object* element) noexcept {
  raise(thread, Exception::array_store, class_of(element).java_name());
}

void raise_bad_cast(JavaThread& thread, Object* object, const Class& target) noexcept {
  const Class& actual = class_of(object);
  raise(thread, Exception::class_cast,
        fmt::format("class {} cannot be cast to class {} ({})", actual.java_name(), target.java_name(),
                    the_vm.library->describe_locations(actual, target)));
}

void reserve_out_of_memory_error(JavaThread& thread) {
  directory().out_of_memory_error = keep_forever(make_exception(thread, kOutOfMemory, "Java heap space"));
}

void throw_object(JavaThread& thread, Object* exception) {
  thread.pending_exception = exception;
  throw Thrown{};
}

void throw_new(JavaThread& thread, Exception kind, std::string_view message) {
  throw_object(thread, make_exception(thread, kind, message));
}

void throw_with_cause(JavaThread& thread, Exception kind, std::string_view message, Object* cause) {
  throw_object(thread, make_exception(thread, kind, message, cause));
}

void throw_out_of_memory(JavaThread& thread, std::string_view message) {
  the_vm.library->memory_ran_out(thread, message);
  Object* last_resort = on_first_node<&reserved_error_of_cluster>(thread);
  if (making_out_of_memory_error) throw_object(thread, last_resort);
  making_out_of_memory_error = true;
  raise(thread, kOutOfMemory, message);
  making_out_of_memory_error = false;
  throw Thrown{};
}

bool is_pending(JavaThread& thread, Exception kind) {
  return the_vm.library->is_exception(class_of(thread.pending_exception), kind);
}

}  // namespace cojvm::vm
