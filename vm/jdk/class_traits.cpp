#include "vm/jdk/class_traits.hpp"

#include "vm/jdk/builtins.hpp"
#include "vm/jdk/lock_free_code.hpp"
#include "vm/jdk/meeting_points.hpp"
#include "vm/jdk/parallel_streams.hpp"

namespace cojvm::vm::jdk {
namespace {

const KnownClass kRecord("java/lang/Record");
const KnownClass kEnum("java/lang/Enum");
const KnownMethod kOrdinal(kEnum, "ordinal", "()I");
const KnownClass kMath("java/lang/Math");
const KnownMethod kRandom(kMath, "random", "()D");
const KnownClass kStrictMath("java/lang/StrictMath");
const KnownMethod kStrictRandom(kStrictMath, "random", "()D");
const KnownClass kMagicAccessor("jdk/internal/reflect/MagicAccessorImpl", kUntil21);
const KnownClass kMemberName("java/lang/invoke/MemberName");
const KnownClass kCallSite("java/lang/invoke/CallSite");
const KnownField<Object*> kCallSiteTarget(kCallSite, "target", "Ljava/lang/invoke/MethodHandle;");
const KnownClass kReference("java/lang/ref/Reference");
const KnownField<Object*> kReferent(kReference, "referent", "Ljava/lang/Object;");
const KnownField<Object*> kNextReference(kReference, "next", "Ljava/lang/ref/Reference;");

const KnownClass kSession("jdk/internal/foreign/MemorySessionImpl", kSince21);
const KnownField<std::int32_t> kSessionState(kSession, "state", "I");
const KnownClass kResolvedMethod("java/lang/invoke/ResolvedMethodName", kSince25);
const KnownClass kContinuation("jdk/internal/vm/Continuation", kSince21);

struct ReferenceClass {
  KnownClass klass;
  heap::ReferenceStrength strength;
};

const ReferenceClass kReferenceClasses[] = {
    {KnownClass("java/lang/ref/SoftReference"), heap::ReferenceStrength::soft},
    {KnownClass("java/lang/ref/WeakReference"), heap::ReferenceStrength::weak},
    {KnownClass("java/lang/ref/FinalReference"), heap::ReferenceStrength::final},
    {KnownClass("java/lang/ref/PhantomReference"), heap::ReferenceStrength::phantom},
};

constexpr std::array<InjectedField, 1> kMirrorFields{{{"vm.signers", "Ljava/lang/Object;"}}};
constexpr std::array<InjectedField, 1> kMemberNameFields{{{"vm.target", "J"}}};
constexpr std::array<InjectedField, 1> kThrowableFields{{{"vm.tracedLoaders", "Ljava/lang/Object;"}}};

constexpr std::array<InjectedField, 1> kThreadFields{{{"vm.scopedValues", "[Ljava/lang/Object;"}}};
constexpr std::array<InjectedField, 1> kContinuationFields{{{"vm.frames", "Ljava/lang/Object;"}}};

bool has_jdk_annotation(const Member& member, std::string_view descriptor) {
  return member.owner->is_jdk && member.info != nullptr &&
         member.owner->file->has_annotation(member.info->attributes, descriptor);
}

/// Goes by the superclass at hand, since a node may be building it without knowing it by name yet.
std::uint32_t inherited_offset(const Class& klass, const KnownMember& field) {
  return std::ranges::find_if(klass.super->fields, [&](const Field& one) { return field.is(one); })->offset;
}

void apply_reference_strength(Class& klass) {
  for (const auto& [known, strength] : kReferenceClasses) {
    if (!known.is(klass)) continue;
    heap::Shape& shape = klass.shape;
    shape.strength = strength;
    shape.referent_offset = inherited_offset(klass, kReferent);
    shape.next_offset = inherited_offset(klass, kNextReference);
    std::erase(shape.reference_offsets, shape.referent_offset);
  }
}

bool is_constant(const Field& field) {
  const Class& owner = *field.owner;
  if (kSystem.is(owner) && field.descriptor.starts_with("Ljava/io/")) return false;  // setOut and its kin change them.
  if (kCallSiteTarget.is(field)) return false;
  // The JDK replaces a handle's form only with one that behaves the same.
  if (owner.loader == nullptr && field.has(flag::kFinal) && owner.package() == "java/lang/invoke") return true;
  // Layouts and segments are immutable, and an access is fast only if its layout folds away.
  if (owner.loader == nullptr && field.has(flag::kFinal) && owner.name.starts_with("jdk/internal/foreign/"))
    return true;
  return is_trusted_final(field) || field.is_stable;
}

void apply_traits(Field& field) {
  field.is_stable = has_jdk_annotation(field, "Ljdk/internal/vm/annotation/Stable;");
  field.is_constant = is_constant(field);
  field.is_referent = kReferent.is(field);
  field.is_seldom_set = kCallSiteTarget.is(field);
  field.is_always_reloaded = kSessionState.is(field);  // See shared_arenas.cpp.
  // The JDK leaves it to the VM to make a call site's new target known to all threads, and reads it plainly.
  if (kCallSiteTarget.is(field)) field.flags |= flag::kVolatile;
}

bool is_pure(const Method& method) {
  if (kMath.is(*method.owner)) return !kRandom.is(method);
  if (kStrictMath.is(*method.owner)) return !kStrictRandom.is(method);
  return kOrdinal.is(method);
}

void apply_traits(Method& method) {
  method.is_hidden_frame = method.owner->is_hidden || has_jdk_annotation(method, "Ljdk/internal/vm/annotation/Hidden;");
  if (has_jdk_annotation(method, "Ljdk/internal/vm/annotation/ForceInline;")) method.inlining = Inlining::always;
  if (has_jdk_annotation(method, "Ljdk/internal/vm/annotation/DontInline;")) method.inlining = Inlining::never;
  method.is_pure = is_pure(method);
}

}  // namespace

bool is_contended(const ClassFile& file) {
  return file.has_annotation(file.attributes, "Ljdk/internal/vm/annotation/Contended;");
}

std::span<const InjectedField> injected_fields(std::string_view class_name) {
  if (class_name == kClass.name()) return kMirrorFields;
  if (class_name == kThread.name()) return kThreadFields;
  if (class_name == kContinuation.name()) return kContinuationFields;
  if (class_name == kMemberName.name() || class_name == kResolvedMethod.name()) return kMemberNameFields;
  if (class_name == kThrowable.name()) return kThrowableFields;
  return {};
}

void apply_traits(Class& klass) {
  for (Field& field : klass.fields) apply_traits(field);
  for (Method& method : klass.methods) apply_traits(method);
  klass.is_enum = klass.super != nullptr && kEnum.is(*klass.super);
  klass.skips_access_checks = kMagicAccessor.is_ancestor_of(klass);
  study_lock_free_code(klass);
  apply_reference_strength(klass);
  mark_errands(klass);
  watch_parallel_streams(klass);
  // cojvm.jar is on the class path.
  if (klass.loader == nullptr || klass.package() == "cojvm") install_builtins(klass);
}

bool is_trusted_final(const Field& field) {
  const Class& owner = *field.owner;
  return field.has(flag::kFinal) &&
         (field.is_static() || owner.is_hidden || (owner.super != nullptr && kRecord.is(*owner.super)));
}

bool is_caller_sensitive(const Method& method) {
  return has_jdk_annotation(method, "Ljdk/internal/reflect/CallerSensitive;");
}

}  // namespace cojvm::vm::jdk
