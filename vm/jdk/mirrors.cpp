#include "vm/jdk/mirrors.hpp"

#include "vm/jdk/loaders.hpp"
#include "vm/runtime/classes/loading.hpp"

namespace cojvm::vm::jdk {
namespace {

const KnownField<Object*> kDefiningLoader(kClass, "classLoader", "Ljava/lang/ClassLoader;");
const KnownField<std::uint16_t> kModifiers(kClass, "modifiers", "C", kSince25);
const KnownField<bool> kIsPrimitive(kClass, "primitive", "Z", kSince25);
const KnownField<Object*> kDomain(kClass, "protectionDomain", "Ljava/security/ProtectionDomain;", kSince25);
const KnownField<Object*> kComponentType(kClass, "componentType", "Ljava/lang/Class;");

}  // namespace

std::optional<InnerClass> own_inner_entry(const Class& klass) {
  if (!klass.file) return std::nullopt;
  for (const InnerClass& entry : inner_classes(*klass.file)) {
    if (klass.pool().class_name(entry.inner) == klass.file->name) return entry;
  }
  return std::nullopt;
}

std::int32_t modifiers(const Class& klass) {
  if (klass.is_array()) {
    return (modifiers(*klass.component) & (flag::kPublic | flag::kPrivate | flag::kProtected)) | flag::kAbstract |
           flag::kFinal;
  }
  const std::optional<InnerClass> entry = own_inner_entry(klass);
  return (entry ? entry->flags : klass.flags) & ~(flag::kSuper | flag::kModule);
}

void complete_mirror(const Class& klass, Object* mirror) {
  kDefiningLoader(mirror) = klass.loader;
  kClassModule(mirror) = module_of(klass);
  if (klass.is_array()) kComponentType(mirror) = klass.component->mirror;
  if (!runs(kSince25)) return;
  kModifiers(mirror) = modifiers(klass);
  kIsPrimitive(mirror) = klass.is_primitive();
  if (klass.is_array()) kDomain(mirror) = kDomain(klass.component->mirror);
}

void set_protection_domain(Class& klass, Object* domain) {
  head_of_mirror(klass.mirror).protection_domain = domain;
  if (runs(kSince25)) kDomain(klass.mirror) = domain;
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
