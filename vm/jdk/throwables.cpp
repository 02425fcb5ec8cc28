#include "vm/jdk/throwables.hpp"

#include "vm/jdk/reflection.hpp"
#include "vm/jdk/strings.hpp"

namespace cojvm::vm::jdk {
namespace {

struct ExceptionClass {
  Exception kind;
  KnownClass klass;
};

const ExceptionClass kExceptionClasses[] = {
    {Exception::abstract_method_error, KnownClass("java/lang/AbstractMethodError")},
    {Exception::arithmetic, KnownClass("java/lang/ArithmeticException")},
    {Exception::array_index_out_of_bounds, KnownClass("java/lang/ArrayIndexOutOfBoundsException")},
    {Exception::array_store, KnownClass("java/lang/ArrayStoreException")},
    {Exception::broken_barrier, KnownClass("java/util/concurrent/BrokenBarrierException")},
    {Exception::class_cast, KnownClass("java/lang/ClassCastException")},
    {Exception::class_circularity_error, KnownClass("java/lang/ClassCircularityError")},
    {Exception::class_format_error, KnownClass("java/lang/ClassFormatError")},
    {Exception::class_not_found, KnownClass("java/lang/ClassNotFoundException")},
    {Exception::clone_not_supported, KnownClass("java/lang/CloneNotSupportedException")},
    {Exception::error, KnownClass("java/lang/Error")},
    {Exception::exception_in_initializer_error, KnownClass("java/lang/ExceptionInInitializerError")},
    {Exception::illegal_access, KnownClass("java/lang/IllegalAccessException")},
    {Exception::illegal_access_error, KnownClass("java/lang/IllegalAccessError")},
    {Exception::illegal_argument, KnownClass("java/lang/IllegalArgumentException")},
    {Exception::illegal_monitor_state, KnownClass("java/lang/IllegalMonitorStateException")},
    {Exception::illegal_state, KnownClass("java/lang/IllegalStateException")},
    {Exception::incompatible_class_change_error, KnownClass("java/lang/IncompatibleClassChangeError")},
    {Exception::instantiation, KnownClass("java/lang/InstantiationException")},
    {Exception::instantiation_error, KnownClass("java/lang/InstantiationError")},
    {Exception::internal_error, KnownClass("java/lang/InternalError")},
    {Exception::interrupted, KnownClass("java/lang/InterruptedException")},
    {Exception::linkage_error, KnownClass("java/lang/LinkageError")},
    {Exception::negative_array_size, KnownClass("java/lang/NegativeArraySizeException")},
    {Exception::no_class_def_found_error, KnownClass("java/lang/NoClassDefFoundError")},
    {Exception::no_such_field_error, KnownClass("java/lang/NoSuchFieldError")},
    {Exception::no_such_method_error, KnownClass("java/lang/NoSuchMethodError")},
    {Exception::null_pointer, KnownClass("java/lang/NullPointerException")},
    {Exception::out_of_memory_error, KnownClass("java/lang/OutOfMemoryError")},
    {Exception::rejected_execution, KnownClass("java/util/concurrent/RejectedExecutionException")},
    {Exception::security, KnownClass("java/lang/SecurityException")},
    {Exception::stack_overflow_error, KnownClass("java/lang/StackOverflowError")},
    {Exception::string_index_out_of_bounds, KnownClass("java/lang/StringIndexOutOfBoundsException")},
    {Exception::timeout, KnownClass("java/util/concurrent/TimeoutException")},
    {Exception::unsatisfied_link_error, KnownClass("java/lang/UnsatisfiedLinkError")},
    {Exception::unsupported_class_version_error, KnownClass("java/lang/UnsupportedClassVersionError")},
    {Exception::unsupported_operation, KnownClass("java/lang/UnsupportedOperationException")},
    {Exception::verify_error, KnownClass("java/lang/VerifyError")},
    {Exception::virtual_machine_error, KnownClass("java/lang/VirtualMachineError")},
};

const KnownClass& class_for(Exception kind) {
  const auto* row = std::ranges::find(kExceptionClasses, kind, &ExceptionClass::kind);
  COJVM_CHECK(row != std::end(kExceptionClasses), "the exception {} has no class", raw(kind));
  return row->klass;
}

Method* find_constructor(Class& klass, Object* message) {
  return klass.declared_method("<init>", message == nullptr ? "()V" : "(Ljava/lang/String;)V");
}

}  // namespace

Object* construct_exception(JavaThread& thread, Class& klass, Object* message) {
  Method* constructor = find_constructor(klass, message);
  if (constructor == nullptr) throw_new(thread, Exception::no_such_method_error, "{}.<init>", klass.java_name());
  Object* exception = instantiate(thread, klass);
  invoke(thread, *constructor, pack_arguments(exception, message).data());
  return exception;
}

Object* new_exception(JavaThread& thread, Exception kind, std::string_view message, Object* cause) {
  Class& klass = *class_for(kind);
  initialize(thread, klass);
  Object* exception = construct_exception(thread, klass, message.empty() ? nullptr : new_string(thread, message));
  if (cause != nullptr) kCause(exception) = cause;
  return exception;
}

Object* copy_exception(JavaThread& thread, Object* original) {
  Class& klass = class_of(original);
  if (find_constructor(klass, kMessage(original)) == nullptr) return original;
  Object* copy = construct_exception(thread, klass, kMessage(original));
  // A throwable that has been given no cause is its own.
  if (kCause(original) != original) kCause(copy) = kCause(original);
  return copy;
}

bool is_exception(const Class& klass, Exception kind) { return class_for(kind).is_ancestor_of(klass); }

const Class* peek_exception_class(Exception kind) { return class_for(kind).peek(); }

}  // namespace cojvm::vm::jdk
