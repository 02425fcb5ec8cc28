#include "vm/jdk/mirrors.hpp"

#include "vm/jdk/loaders.hpp"
#include "vm/runtime/classes/loading.hpp"

namespace cojvm::vm::jdk {
namespace {

constinit const KnownField<Object*> kDefiningLoader(kClass, "classLoader");
constinit const KnownField<Object*> kComponentType(kClass, "componentType");

}  // namespace

Object* create_mirror(JavaThread& thread, const Class& klass) {
  const std::size_t bytes = kClass->shape.instance_bytes + klass.static_count * heap::kSlotBytes;
  Object* mirror = allocate_object(thread, *kClass, static_cast<std::int32_t>(klass.static_reference_count), bytes);
  kMirroredClass(mirror) = klass.id;
  kDefiningLoader(mirror) = klass.loader;
  kClassModule(mirror) = module_of(klass);
  if (klass.is_array()) kComponentType(mirror) = klass.component->mirror;
  if (klass.file) kInitLock(mirror) = new_instance(thread, *kObject);
  return mirror;
}

Object* load_type_array(JavaThread& thread, Object* loader, std::span<const std::string_view> descriptors) {
  return kClass.array_from(thread, descriptors,
                           [&](std::string_view type) { return load_type(thread, loader, type).mirror; });
}

Object* link_class_array(JavaThread& thread, Class& from, const std::vector<std::uint16_t>& indices) {
  return kClass.array_from(thread, indices,
                           [&](std::uint16_t index) { return link_class(thread, from, index).mirror; });
}

}  // namespace cojvm::vm::jdk
