#include "vm/runtime/classes/link_failures.hpp"

#include "vm/jdk/known.hpp"
#include "vm/runtime/synchronization.hpp"

namespace cojvm::vm {
namespace {

/// Null until the first failure, and then an Object[] with a place for each constant pool entry.
constinit const jdk::KnownField<Object*> kFailures(jdk::kClass, "vm.linkFailures");
constinit const jdk::KnownField<Object*> kMessage(jdk::kThrowable, "detailMessage");
constinit const jdk::KnownField<Object*> kCause(jdk::kThrowable, "cause");

}  // namespace

void repeat_link_failure(JavaThread& thread, const Class& from, std::uint16_t index) {
  if (from.loader == nullptr) return;
  Object* failures = load_volatile(thread, kFailures(from.mirror));
  if (failures == nullptr) return;
  if (Object* error = load_volatile(thread, references_in(failures)[index])) throw_again(thread, error);
}

void throw_link_failure(JavaThread& thread, const Class& from, std::uint16_t index, Object* error) {
  if (from.loader == nullptr) throw_object(thread, error);
  Object*& field = kFailures(from.mirror);
  if (load_volatile(thread, field) == nullptr)
    compare_and_exchange(thread, field, kNull, jdk::kObject.new_array(thread, from.pool().size()));
  Object*& place = references_in(load_volatile(thread, field))[index];
  if (Object* earlier = compare_and_exchange(thread, place, kNull, error)) throw_again(thread, earlier);
  throw_object(thread, error);
}

void throw_again(JavaThread& thread, Object* error) {
  Class& klass = class_of(error);
  Method* constructor = klass.declared_method("<init>", "(Ljava/lang/String;)V");
  if (constructor == nullptr) throw_object(thread, error);
  Object* copy = new_instance(thread, klass);
  invoke(thread, *constructor, pack_arguments(copy, kMessage(error)).data());
  // A throwable that has been given no cause is its own.
  if (kCause(error) != error) kCause(copy) = kCause(error);
  throw_object(thread, copy);
}

}  // namespace cojvm::vm
