#include "vm/jdk/class_traits.hpp"

#include <algorithm>

#include "vm/jdk/builtins.hpp"
#include "vm/jdk/lock_free_code.hpp"

namespace cojvm::vm::jdk {
namespace {

constexpr std::string_view kObjectType = "Ljava/lang/Object;";
constexpr std::array<InjectedField, 7> kMirrorFields{{{"vm.classId", "I"},
                                                      {"vm.attachments", kObjectType},
                                                      {"vm.initState", "J"},
                                                      {"vm.initLock", kObjectType},
                                                      {"vm.linkFailures", kObjectType},
                                                      {"vm.protectionDomain", kObjectType},
                                                      {"vm.signers", kObjectType}}};
constexpr std::array<InjectedField, 1> kMemberNameFields{{{"vm.target", "J"}}};
constexpr std::array<InjectedField, 1> kLoaderFields{{{"vm.attachments", kObjectType}}};
constexpr std::array<InjectedField, 1> kThrowableFields{{{"vm.tracedLoaders", kObjectType}}};

constexpr std::array<std::pair<std::string_view, heap::ReferenceStrength>, 4> kReferenceClasses{{
    {"java/lang/ref/SoftReference", heap::ReferenceStrength::soft},
    {"java/lang/ref/WeakReference", heap::ReferenceStrength::weak},
    {"java/lang/ref/FinalReference", heap::ReferenceStrength::final},
    {"java/lang/ref/PhantomReference", heap::ReferenceStrength::phantom},
}};

void apply_reference_strength(Class& klass) {
  for (const auto& [name, strength] : kReferenceClasses) {
    if (klass.name != name) continue;
    heap::Shape& shape = klass.shape;
    shape.strength = strength;
    shape.referent_offset = klass.super->declared_field("referent", kObjectType)->offset;
    shape.next_offset = klass.super->declared_field("next", "Ljava/lang/ref/Reference;")->offset;
    std::erase(shape.reference_offsets, shape.referent_offset);
  }
}

bool has_jdk_annotation(const Member& member, std::string_view descriptor) {
  return member.owner->is_jdk && member.info != nullptr &&
         member.owner->file->has_annotation(member.info->attributes, descriptor);
}

}  // namespace

std::span<const InjectedField> injected_fields(const Class& klass) {
  if (klass.loader == nullptr && klass.name == "java/lang/Class") return kMirrorFields;
  if (klass.loader == nullptr && klass.name == "java/lang/invoke/MemberName") return kMemberNameFields;
  if (klass.loader == nullptr && klass.name == "java/lang/ClassLoader") return kLoaderFields;
  if (klass.loader == nullptr && klass.name == "java/lang/Throwable") return kThrowableFields;
  return {};
}

void apply_traits(Class& klass) {
  for (Method& method : klass.methods) {
    method.is_hidden_frame = klass.is_hidden || has_jdk_annotation(method, "Ljdk/internal/vm/annotation/Hidden;");
  }
  study_lock_free_code(klass);
  if (klass.loader != nullptr && klass.package() == "cojvm") install_builtins(klass);  // For cojvm.jar.
  if (klass.loader != nullptr) return;
  apply_reference_strength(klass);
  // The JDK leaves it to the VM to make a call site's new target known to all threads, and reads it plainly.
  if (klass.name == "java/lang/invoke/CallSite")
    klass.declared_field("target", "Ljava/lang/invoke/MethodHandle;")->flags |= flag::kVolatile;
  install_builtins(klass);
}

bool is_trusted_final(const Field& field) {
  const Class& owner = *field.owner;
  return field.has(flag::kFinal) &&
         (field.is_static() || owner.is_hidden || (owner.super != nullptr && owner.super->name == "java/lang/Record"));
}

bool is_constant_field(const Field& field) {
  const Class& owner = *field.owner;
  if (owner.loader == nullptr) {
    if (owner.name == "java/lang/System" && field.descriptor.starts_with("Ljava/io/")) return false;  // setOut and kin.
    if (owner.name == "java/lang/invoke/CallSite") return false;
    // The JDK replaces a handle's form only with one that behaves the same.
    if (field.has(flag::kFinal) && owner.package() == "java/lang/invoke") return true;
  }
  return is_trusted_final(field) || is_stable(field);
}

bool is_stable(const Field& field) { return has_jdk_annotation(field, "Ljdk/internal/vm/annotation/Stable;"); }

bool is_always_inlined(const Method& method) {
  return has_jdk_annotation(method, "Ljdk/internal/vm/annotation/ForceInline;");
}

bool is_never_inlined(const Method& method) {
  return has_jdk_annotation(method, "Ljdk/internal/vm/annotation/DontInline;");
}

bool is_caller_sensitive(const Method& method) {
  return has_jdk_annotation(method, "Ljdk/internal/reflect/CallerSensitive;");
}

bool is_magic_accessor(const Class& klass) {
  const Class* below_object = klass.display[1];
  return below_object != nullptr && below_object->loader == nullptr &&
         below_object->name == "jdk/internal/reflect/MagicAccessorImpl";
}

}  // namespace cojvm::vm::jdk
