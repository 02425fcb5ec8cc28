#include "vm/jdk/known.hpp"

#include "vm/runtime/classes/loading.hpp"

namespace cojvm::vm::jdk {

Class& KnownClass::look_up() const {
  Class* found = find_class(*JavaThread::current(), nullptr, name_);
  if (found == nullptr) base::fatal("the JDK has no class {}, which CoJVM needs", name_);
  cached_.store(found, std::memory_order_release);
  return *found;
}

Object* KnownClass::allocate(JavaThread& thread) const {
  initialize(thread, **this);
  return new_instance(thread, **this);
}

Object* KnownClass::new_array(JavaThread& thread, std::size_t length) const {
  return vm::new_array(thread, array_class_of(thread, **this), static_cast<std::int32_t>(length));
}

Field& KnownMember::look_up_field() const {
  Field* found = owner_->declared_field(name_, descriptor_);
  if (found == nullptr) fail();
  return *found;
}

Method& KnownMember::look_up_method() const {
  Method* found = owner_->declared_method(name_, descriptor_);
  if (found == nullptr) fail();
  return *found;
}

void KnownMember::fail() const {
  base::fatal("the JDK has no {}.{} {}, which CoJVM needs", owner_.name(), name_, descriptor_);
}

Method& KnownMethod::operator*() const {
  if (Method* found = cached_.load(std::memory_order_acquire)) return *found;
  Method& found = look_up_method();
  cached_.store(&found, std::memory_order_release);
  return found;
}

}  // namespace cojvm::vm::jdk
