#include "vm/runtime/exceptions.hpp"

#include "vm/jdk/known.hpp"
#include "vm/jdk/loaders.hpp"
#include "vm/jdk/strings.hpp"
#include "vm/runtime/classes/loading.hpp"
#include "vm/runtime/cluster/calls.hpp"
#include "vm/runtime/roots.hpp"

namespace cojvm::vm {
namespace {

constexpr std::string_view kOutOfMemory = "java/lang/OutOfMemoryError";
/// What is left of the stack's reserve while a StackOverflowError is being made.
constexpr std::size_t kLastResortBytes = 128 << 10;

constinit const jdk::KnownField<Object*> kCause(jdk::kThrowable, "cause");

std::atomic<Object*> reserved_error{nullptr};
constinit thread_local bool making_out_of_memory_error = false;

Object* make_exception(JavaThread& thread, std::string_view class_name, std::string_view message) {
  thread.pending_exception = nullptr;
  Class* klass = find_class(thread, nullptr, class_name);
  COJVM_CHECK(klass != nullptr, "the JDK has no class {}", class_name);
  initialize(thread, *klass);
  Object* text = message.empty() ? nullptr : jdk::new_string(thread, message);
  Object* exception = new_instance(thread, *klass);
  Method* constructor = klass->declared_method("<init>", text == nullptr ? "()V" : "(Ljava/lang/String;)V");
  invoke(thread, *constructor, pack_arguments(exception, text).data());
  return exception;
}

Object* reserved_error_of_cluster(JavaThread& /*thread*/) {
  if (reserved_error == nullptr) base::fatal("the heap is too small to start the class library; raise -Xmx");
  return reserved_error;
}

}  // namespace

void raise(JavaThread& thread, std::string_view class_name, std::string_view message) noexcept {
  guarded([&] { thread.pending_exception = make_exception(thread, class_name, message); });
}

void raise_stack_overflow(JavaThread& thread) noexcept {
  const std::uintptr_t last_resort = thread.stack_floor + kLastResortBytes;
  if (thread.stack_limit <= last_resort) base::fatal("the stack overflowed while making a StackOverflowError");
  const std::uintptr_t limit = std::exchange(thread.stack_limit, last_resort);
  raise(thread, "java/lang/StackOverflowError");
  thread.stack_limit = limit;
}

void raise_bad_index(JavaThread& thread, std::int32_t index, std::int32_t length) noexcept {
  raise(thread, "java/lang/ArrayIndexOutOfBoundsException",
        fmt::format("Index {} out of bounds for length {}", index, length));
}

void raise_bad_store(JavaThread& thread, Object* element) noexcept {
  raise(thread, "java/lang/ArrayStoreException", class_of(element).java_name());
}

void raise_bad_cast(JavaThread& thread, Object* object, const Class& target) noexcept {
  const Class& actual = class_of(object);
  raise(thread, "java/lang/ClassCastException",
        fmt::format("class {} cannot be cast to class {} ({})", actual.java_name(), target.java_name(),
                    jdk::describe_locations(actual, target)));
}

void reserve_out_of_memory_error(JavaThread& thread) {
  reserved_error = keep_forever(make_exception(thread, kOutOfMemory, "Java heap space"));
}

void throw_object(JavaThread& thread, Object* exception) {
  thread.pending_exception = exception;
  throw Thrown{};
}

void throw_new(JavaThread& thread, std::string_view class_name, std::string_view message) {
  throw_object(thread, make_exception(thread, class_name, message));
}

void throw_with_cause(JavaThread& thread, std::string_view class_name, std::string_view message, Object* cause) {
  Object* exception = make_exception(thread, class_name, message);
  if (cause != nullptr) kCause(exception) = cause;
  throw_object(thread, exception);
}

void throw_out_of_memory(JavaThread& thread, std::string_view message) {
  Object* last_resort = on_first_node<&reserved_error_of_cluster>(thread);
  if (making_out_of_memory_error) throw_object(thread, last_resort);
  making_out_of_memory_error = true;
  raise(thread, kOutOfMemory, message);
  making_out_of_memory_error = false;
  throw Thrown{};
}

bool is_pending(JavaThread& thread, std::string_view class_name) {
  for (const Class* klass = &class_of(thread.pending_exception); klass != nullptr; klass = klass->super) {
    if (klass->loader == nullptr && klass->name == class_name) return true;
  }
  return false;
}

}  // namespace cojvm::vm
