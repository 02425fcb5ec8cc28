#include "vm/jdk/known.hpp"

#include <algorithm>

#include "vm/runtime/classes/loading.hpp"

namespace cojvm::vm::jdk {

Class& KnownClass::look_up() const {
  Class* found = find_class(*JavaThread::current(), nullptr, name_);
  if (found == nullptr) base::fatal("the JDK has no class {}: CoJVM needs OpenJDK 17", name_);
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

std::uint32_t known_field_offset(const KnownClass& owner, std::string_view name) {
  const auto found = std::ranges::find(owner->fields, name, &Field::name);
  if (found == owner->fields.end())
    base::fatal("the JDK has no field {}.{}: CoJVM needs OpenJDK 17", owner->name, name);
  return found->offset;
}

Method& KnownMethod::operator*() const {
  if (Method* found = cached_.load(std::memory_order_acquire)) return *found;
  const auto matches = [&](const Method& method) {
    return method.name == name_ && method.descriptor.starts_with(descriptor_);
  };
  if (std::ranges::count_if(owner_->methods, matches) != 1) {
    base::fatal("the JDK has no single method {}.{}{}: CoJVM needs OpenJDK 17", owner_->name, name_, descriptor_);
  }
  Method& found = *std::ranges::find_if(owner_->methods, matches);
  cached_.store(&found, std::memory_order_release);
  return found;
}

}  // namespace cojvm::vm::jdk
