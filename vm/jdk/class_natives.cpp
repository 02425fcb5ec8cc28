// What java.lang.Class asks about a class as a whole.

#include "vm/jdk/builtins.hpp"
#include "vm/jdk/reflection.hpp"
#include "vm/jdk/strings.hpp"
#include "vm/runtime/classes/access.hpp"
#include "vm/runtime/classes/registry.hpp"

namespace cojvm::vm::jdk {
namespace {

constinit const KnownField<Object*> kClassName(kClass, "name");
constinit const KnownField<Object*> kSigners(kClass, "vm.signers");
constinit const KnownClass kConstantPool("jdk/internal/reflect/ConstantPool");
constinit const KnownField<Object*> kPoolOwner(kConstantPool, "constantPoolOop");

const Attributes& attributes_of(const Class& klass) {
  static const Attributes none;
  return klass.file ? klass.file->attributes : none;
}

std::optional<InnerClass> own_inner_entry(const Class& klass) {
  if (!klass.file) return std::nullopt;
  for (const InnerClass& entry : inner_classes(*klass.file)) {
    if (klass.pool().class_name(entry.inner) == klass.file->name) return entry;
  }
  return std::nullopt;
}

std::int32_t modifiers(Class& klass) {
  if (klass.is_array()) {
    return (modifiers(*klass.component) & (flag::kPublic | flag::kPrivate | flag::kProtected)) | flag::kAbstract |
           flag::kFinal;
  }
  const std::optional<InnerClass> entry = own_inner_entry(klass);
  return (entry ? entry->flags : klass.flags) & ~(flag::kSuper | flag::kModule);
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
      if (is_pending(thread, "java/lang/VirtualMachineError")) throw;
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
    throw_new(thread, "java/lang/IllegalArgumentException", "Constant pool index out of bounds");
  if (pool.tag(index) != kTag)
    throw_new(thread, "java/lang/IllegalArgumentException", "Wrong type at constant pool index");
  return kTag == Tag::utf8 ? Value::of(new_string(thread, pool.utf8(index))) : link_constant(thread, klass, index);
}

const Builtins kClassBuiltins(
    "java/lang/Class",
    {
        {"registerNatives", nothing},
        {"isInstance", local<[](Class& klass, Object* object) {
           return object != nullptr && class_of(object).is_subtype_of(klass);
         }>},
        {"isAssignableFrom", local<[](JavaThread&, Class& klass, Class& other) { return other.is_subtype_of(klass); }>},
        {"isInterface", local<[](Class& klass) { return klass.is_interface(); }>},
        {"isArray", local<[](Class& klass) { return klass.is_array(); }>},
        {"isPrimitive", local<[](Class& klass) { return klass.is_primitive(); }>},
        {"isHidden", local<[](Class& klass) { return klass.is_hidden; }>},
        {"isRecord0", local<[](Class& klass) { return attributes_of(klass).find("Record").has_value(); }>},
        {"initClassName", local<init_name>},
        {"getSuperclass", local<[](Class& klass) { return klass.is_interface() ? nullptr : klass.super; }>},
        {"getInterfaces0", local<interfaces>},
        {"getModifiers", local<modifiers>},
        {"getSigners", local<[](JavaThread& thread, Object* mirror) {
           return kSigners(mirror) == nullptr ? nullptr : clone_object(thread, kSigners(mirror));
         }>},
        {"setSigners", local<[](Object* mirror, Object* signers) { kSigners(mirror) = signers; }>},
        {"getEnclosingMethod0", local<enclosing_method>},
        {"getDeclaringClass0", local<declaring_class>},
        {"getSimpleBinaryName0", local<simple_binary_name>},
        {"getProtectionDomain0", local<[](Class& klass) { return kProtectionDomain(klass.element().mirror); }>},
        {"getPrimitiveClass", local<primitive_named>},
        {"getGenericSignature0", local<[](JavaThread& thread, Class& klass) {
           return generic_signature(thread, klass, attributes_of(klass));
         }>},
        {"getRawAnnotations", local<[](JavaThread& thread, Class& klass) {
           return attribute_bytes(thread, attributes_of(klass), kAnnotations);
         }>},
        {"getRawTypeAnnotations", local<[](JavaThread& thread, Class& klass) {
           return attribute_bytes(thread, attributes_of(klass), kTypeAnnotations);
         }>},
        {"getConstantPool", local<constant_pool>},
        {"getDeclaredClasses0", local<declared_classes>},
        {"getNestHost0", local<[](JavaThread& thread, Class& klass) { return &nest_host_of(thread, klass); }>},
        {"getNestMembers0", local<nest_members>},
        {"getPermittedSubclasses0", local<permitted_subclasses>},
    });

const Builtins kPoolBuiltins("jdk/internal/reflect/ConstantPool",
                             {
                                 {"getSize0", local<[](Object*, Class& klass) { return klass.pool().size(); }>},
                                 {"getClassAt0", local<pool_constant<Tag::class_>>},
                                 {"getIntAt0", local<pool_constant<Tag::integer>>},
                                 {"getLongAt0", local<pool_constant<Tag::long_>>},
                                 {"getFloatAt0", local<pool_constant<Tag::float_>>},
                                 {"getDoubleAt0", local<pool_constant<Tag::double_>>},
                                 {"getStringAt0", local<pool_constant<Tag::string>>},
                                 {"getUTF8At0", local<pool_constant<Tag::utf8>>},
                             });

const Builtins kReflectionBuiltins(
    "jdk/internal/reflect/Reflection",
    {
        {"getClassAccessFlags", local<[](Class& klass) { return klass.is_array() ? modifiers(klass) : klass.flags; }>},
        {"areNestMates", local<[](JavaThread& thread, Class& first, Class& second) {
           return &nest_host_of(thread, first) == &nest_host_of(thread, second);
         }>},
    });

}  // namespace
}  // namespace cojvm::vm::jdk
