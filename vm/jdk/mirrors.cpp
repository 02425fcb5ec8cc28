#include "vm/jdk/mirrors.hpp"

#include "vm/jdk/loaders.hpp"
#include "vm/runtime/classes/loading.hpp"

namespace cojvm::vm::jdk {
namespace {

const KnownField<Object*> kDefiningLoader(kClass, "classLoader", "Ljava/lang/ClassLoader;");
const KnownField<Object*> kComponentType(kClass, "componentType", "Ljava/lang/Class;");

}  // namespace

void complete_mirror(const Class& klass, Object* mirror) {
  kDefiningLoader(mirror) = klass.loader;
  kClassModule(mirror) = module_of(klass);
  if (klass.is_array()) kComponentType(mirror) = klass.component->mirror;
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
