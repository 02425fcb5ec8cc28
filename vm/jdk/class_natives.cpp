// What java.lang.Class asks about a class as a whole.

#include "vm/jdk/builtins.hpp"
#include "vm/jdk/reflection.hpp"
#include "vm/jdk/strings.hpp"
#include "vm/runtime/classes/access.hpp"
#include "vm/runtime/classes/registry.hpp"

namespace cojvm::vm::jdk {
namespace {

const KnownField<Object*> kClassName(kClass, "name", "Ljava/lang/String;");
const KnownField<Object*> kSigners(kClass, "vm.signers", "Ljava/lang/Object;");
const KnownClass kConstantPool("jdk/internal/reflect/ConstantPool");
const KnownField<Object*> kPoolOwner(kConstantPool, "constantPoolOop", "Ljava/lang/Object;");

const Attributes& attributes_of(const Class& klass) {
  static const Attributes none;
  return klass.file ? klass.file->attributes : none;
}

/// The minor version is in the upper half.
std::uint32_t file_version(Class& klass) {
  const Class& owner = klass.file ? klass : *kObject;
  constexpr std::size_t kMinorVersionOffset = 4;
  return std::uint32_t{read_u2(&owner.file->bytes[kMinorVersionOffset])} << 16 | owner.file->major_version;
}

Class* primitive_named(Object* name) {
  const std::string wanted = to_utf8(name);
  for (const char letter : kPrimitiveLetters) {
    if (primitive_name(BasicType{letter}) == wanted) return &primitive_class(BasicType{letter});
  }
  return nullptr;
}

Object* init_name(JavaThread& thread, Class& klass) {
  Object* name = intern(thread, klass.java_name());
  return kClassName(klass.mirror) = name;
}

Object* mirrors_of(JavaThread& thread, const std::vector<Class*>& classes) {
  return kClass.array_from(thread, classes, [](const Class* klass) { return klass->mirror; });
}

Object* interfaces(JavaThread& thread, Class& klass) { return mirrors_of(thread, klass.interfaces); }

Object* enclosing_method(JavaThread& thread, Class& klass) {
  const auto data = attributes_of(klass).find("EnclosingMethod");
  if (!data) return nullptr;
  std::array<Object*, 3> parts{link_class(thread, klass, read_u2(data->data())).mirror};
  if (const std::uint16_t method = read_u2(data->data() + 2)) {
    const auto [name, descriptor] = klass.pool().name_and_type(method);
    parts[1] = new_string(thread, name);
    parts[2] = new_string(thread, descriptor);
  }
  return kObject.array_from(thread, parts, std::identity{});
}

Class* declaring_class(JavaThread& thread, Class& klass) {
  const std::optional<InnerClass> entry = own_inner_entry(klass);
  return entry && entry->outer != 0 ? &link_class(thread, klass, entry->outer) : nullptr;
}

Object* simple_binary_name(JavaThread& thread, Class& klass) {
  const std::optional<InnerClass> entry = own_inner_entry(klass);
  return entry && entry->name != 0 ? intern(thread, klass.pool().utf8(entry->name)) : nullptr;
}

Object* declared_classes(JavaThread& thread, Class& klass) {
  std::vector<std::uint16_t> members;
  for (const InnerClass& entry : klass.file ? inner_classes(*klass.file) : std::vector<InnerClass>{}) {
    if (entry.outer != 0 && klass.pool().class_name(entry.outer) == klass.name) members.push_back(entry.inner);
  }
  return link_class_array(thread, klass, members);
}

/// The classes that an attribute lists, without those that fail to load.
std::vector<Class*> loadable_classes(JavaThread& thread, Class& klass, std::string_view attribute) {
  std::vector<Class*> found;
  for (const std::uint16_t index : ClassFile::index_list(attributes_of(klass), attribute)) {
    try {
      found.push_back(&link_class(thread, klass, index));
    } catch (const Thrown&) {
      if (is_pending(thread, Exception::virtual_machine_error)) throw;
      take_exception(thread);
    }
  }
  return found;
}

Object* nest_members(JavaThread& thread, Class& klass) {
  Class& host = nest_host_of(thread, klass);
  std::vector<Class*> members = loadable_classes(thread, host, "NestMembers");
  std::erase_if(members, [&](Class* member) { return &nest_host_of(thread, *member) != &host; });
  members.insert(members.begin(), &host);
  return mirrors_of(thread, members);
}

Object* permitted_subclasses(JavaThread& thread, Class& klass) {
  if (!attributes_of(klass).find("PermittedSubclasses")) return nullptr;
  return mirrors_of(thread, loadable_classes(thread, klass, "PermittedSubclasses"));
}

Object* constant_pool(JavaThread& thread, Class& klass) {
  if (!klass.file) return nullptr;
  Object* pool = kConstantPool.allocate(thread);
  kPoolOwner(pool) = klass.mirror;
  return pool;
}

template <Tag kTag>
Value pool_constant(JavaThread& thread, Object* /*pool*/, Class& klass, std::int32_t index) {
  const ConstantPool& pool = klass.pool();
  if (index <= 0 || index >= pool.size())
    throw_new(thread, Exception::illegal_argument, "Constant pool index out of bounds");
  if (pool.tag(index) != kTag) throw_new(thread, Exception::illegal_argument, "Wrong type at constant pool index");
  return kTag == Tag::utf8 ? Value::of(new_string(thread, pool.utf8(index))) : link_constant(thread, klass, index);
}

const Builtins kClassBuiltins(
    "java/lang/Class",
    {
        {"registerNatives()V", nothing},
        {"isInstance(Ljava/lang/Object;)Z", local<[](Class& klass, Object* object) {
           return object != nullptr && class_of(object).is_subtype_of(klass);
         }>},
        {"isAssignableFrom(Ljava/lang/Class;)Z",
         local<[](JavaThread&, Class& klass, Class& other) { return other.is_subtype_of(klass); }>},
        {"isInterface()Z", local<[](Class& klass) { return klass.is_interface(); }>},
        {"isArray()Z", local<[](Class& klass) { return klass.is_array(); }>},
        {"isPrimitive()Z", local<[](Class& klass) { return klass.is_primitive(); }>},
        {"isHidden()Z", local<[](Class& klass) { return klass.is_hidden; }>},
        {"isRecord0()Z", local<[](Class& klass) { return attributes_of(klass).find("Record").has_value(); }>},
        {"initClassName()Ljava/lang/String;", local<init_name>},
        {"getSuperclass()Ljava/lang/Class;",
         local<[](Class& klass) { return klass.is_interface() ? nullptr : klass.super; }>},
        {"getInterfaces0()[Ljava/lang/Class;", local<interfaces>},
        {"getModifiers()I", local<[](Class& klass) { return modifiers(klass); }>},
        {"getSigners()[Ljava/lang/Object;", local<[](JavaThread& thread, Object* mirror) {
           return kSigners(mirror) == nullptr ? nullptr : clone_object(thread, kSigners(mirror));
         }>},
        {"setSigners([Ljava/lang/Object;)V",
         local<[](Object* mirror, Object* signers) { kSigners(mirror) = signers; }>},
        {"getEnclosingMethod0()[Ljava/lang/Object;", local<enclosing_method>},
        {"getDeclaringClass0()Ljava/lang/Class;", local<declaring_class>},
        {"getSimpleBinaryName0()Ljava/lang/String;", local<simple_binary_name>},
        {"getPrimitiveClass(Ljava/lang/String;)Ljava/lang/Class;", local<primitive_named>},
        {"getGenericSignature0()Ljava/lang/String;", local<[](JavaThread& thread, Class& klass) {
           return generic_signature(thread, klass, attributes_of(klass));
         }>},
        {"getRawAnnotations()[B", local<[](JavaThread& thread, Class& klass) {
           return attribute_bytes(thread, attributes_of(klass), kAnnotations);
         }>},
        {"getRawTypeAnnotations()[B", local<[](JavaThread& thread, Class& klass) {
           return attribute_bytes(thread, attributes_of(klass), kTypeAnnotations);
         }>},
        {"getConstantPool()Ljdk/internal/reflect/ConstantPool;", local<constant_pool>},
        {"getDeclaredClasses0()[Ljava/lang/Class;", local<declared_classes>},
        {"getNestHost0()Ljava/lang/Class;",
         local<[](JavaThread& thread, Class& klass) { return &nest_host_of(thread, klass); }>},
        {"getNestMembers0()[Ljava/lang/Class;", local<nest_members>},
        {"getPermittedSubclasses0()[Ljava/lang/Class;", local<permitted_subclasses>},
    });

const Builtins kOlderClassBuiltins(
    "java/lang/Class", kUntil21,
    {{"getProtectionDomain0()Ljava/security/ProtectionDomain;",
      local<[](Class& klass) -> Object* { return head_of_mirror(klass.element().mirror).protection_domain; }>}});
const Builtins kNewerClassBuiltins("java/lang/Class", kSince21,
                                   {
                                       {"getClassAccessFlagsRaw0()I", local<[](Class& klass) { return klass.flags; }>},
                                       {"getClassFileVersion0()I", local<file_version>},
                                   });

const Builtins kPoolBuiltins(
    "jdk/internal/reflect/ConstantPool",
    {
        {"getSize0(Ljava/lang/Object;)I", local<[](Object*, Class& klass) { return klass.pool().size(); }>},
        {"getClassAt0(Ljava/lang/Object;I)Ljava/lang/Class;", local<pool_constant<Tag::class_>>},
        {"getIntAt0(Ljava/lang/Object;I)I", local<pool_constant<Tag::integer>>},
        {"getLongAt0(Ljava/lang/Object;I)J", local<pool_constant<Tag::long_>>},
        {"getFloatAt0(Ljava/lang/Object;I)F", local<pool_constant<Tag::float_>>},
        {"getDoubleAt0(Ljava/lang/Object;I)D", local<pool_constant<Tag::double_>>},
        {"getStringAt0(Ljava/lang/Object;I)Ljava/lang/String;", local<pool_constant<Tag::string>>},
        {"getUTF8At0(Ljava/lang/Object;I)Ljava/lang/String;", local<pool_constant<Tag::utf8>>},
    });

const Builtins kReflectionBuiltins(
    "jdk/internal/reflect/Reflection",
    {
        {"getClassAccessFlags(Ljava/lang/Class;)I",
         local<[](Class& klass) { return klass.is_array() ? modifiers(klass) : klass.flags; }>},
        {"areNestMates(Ljava/lang/Class;Ljava/lang/Class;)Z",
         local<[](JavaThread& thread, Class& first, Class& second) {
           return &nest_host_of(thread, first) == &nest_host_of(thread, second);
         }>},
    });

}  // namespace
}  // namespace cojvm::vm::jdk
