#include "vm/model/layout.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "vm/classfile/spec_names.hpp"
#include "vm/model/member_lookup.hpp"

namespace cojvm::vm {
namespace {

bool is_boot_class(const Class& klass, std::string_view name) { return klass.loader == nullptr && klass.name == name; }

void add_interface_table(Class& klass, Class& interface) {
  if (std::ranges::count(klass.interface_tables, &interface, &InterfaceTable::interface) != 0) return;
  klass.interface_tables.push_back({&interface, std::make_unique<std::atomic<Method*>[]>(interface.methods.size())});
}

void inherit(Class& klass) {
  if (const Class* super = klass.super) {
    klass.depth = super->depth + 1;
    klass.display = super->display;
    klass.virtual_methods = super->virtual_methods;
    klass.shape = super->shape;
    klass.spare_offset = super->spare_offset;
    klass.has_finalizer = super->has_finalizer;
    klass.is_throwable = super->is_throwable;
    klass.head = super->head;
  }
  if (klass.depth < kDisplaySize && !klass.is_interface()) klass.display[klass.depth] = &klass;
  for (Class* interface : klass.interfaces) {
    add_interface_table(klass, *interface);
    for (const InterfaceTable& table : interface->interface_tables) add_interface_table(klass, *table.interface);
  }
  if (klass.super != nullptr) {
    for (const InterfaceTable& table : klass.super->interface_tables) add_interface_table(klass, *table.interface);
  }
  klass.is_throwable |= is_boot_class(klass, spec::kThrowable);
  klass.is_cloneable = std::ranges::any_of(klass.interface_tables, [](const InterfaceTable& table) {
    return is_boot_class(*table.interface, spec::kCloneable);
  });
}

/// A head's references come last in it. It leaves the header to the VM.
void add_head(Class& klass, Head head, std::uint32_t bytes, std::uint32_t references) {
  klass.head = head;
  klass.spare_offset = 0;
  klass.shape.instance_bytes = bytes;
  for (std::uint32_t left = references; left > 0; --left)
    klass.shape.reference_offsets.push_back(bytes - left * heap::kSlotBytes);
}

std::uint32_t add_slot(heap::Shape& shape) {
  return std::exchange(shape.instance_bytes, shape.instance_bytes + heap::kSlotBytes);
}

/// The first is the header's, and after that each new slot gives two.
std::uint32_t add_half_slot(Class& klass) {
  heap::Shape& shape = klass.shape;
  if (klass.spare_offset == offsetof(Object, length)) {
    shape.has_field_in_header = true;
    shape.split_offsets.push_back(0);
  }
  if (klass.spare_offset != 0) return std::exchange(klass.spare_offset, 0);
  const std::uint32_t slot = shape.split_offsets.emplace_back(add_slot(shape));
  klass.spare_offset = slot + heap::kHalfSlotBytes;
  return slot;
}

/// Keeps what follows out of the cache lines, and the token's block, of what came before.
void add_padding(Class& klass) {
  constexpr std::uint32_t kPaddingBytes = 128;
  klass.spare_offset = 0;
  klass.shape.instance_bytes += kPaddingBytes;
}

void add_field(Class& klass, const Member& member) {
  Field& field = klass.fields.emplace_back(Field{member, {}, basic_type_of(member.descriptor)});
  field.index = klass.fields.size() - 1;
  const bool is_reference = field.type == BasicType::reference;
  if (field.is_static()) {
    ++klass.static_count;
    klass.static_reference_count += is_reference ? 1 : 0;
    return;
  }
  field.offset = bytes_of(field.type) == heap::kSlotBytes ? add_slot(klass.shape) : add_half_slot(klass);
  if (is_reference) klass.shape.reference_offsets.push_back(field.offset);
}

void add_fields(Class& klass, const Blueprint& blueprint) {
  if (is_boot_class(klass, spec::kClass)) add_head(klass, Head::mirror, sizeof(MirrorHead), MirrorHead::kReferences);
  if (is_boot_class(klass, spec::kClassLoader))
    add_head(klass, Head::loader, sizeof(LoaderHead), LoaderHead::kReferences);
  if (blueprint.is_contended) add_padding(klass);
  for (const MemberInfo& info : klass.file->fields)
    add_field(klass, {&klass, info.name, info.descriptor, info.flags, 0, &info});
  if (blueprint.is_contended) add_padding(klass);
  for (const auto& [name, descriptor] : blueprint.injected_fields)
    add_field(klass, {&klass, name, descriptor, flag::kPrivate});
}

void add_methods(Class& klass) {
  klass.methods = std::vector<Method>(klass.file->methods.size());
  for (std::size_t index = 0; index < klass.methods.size(); ++index) {
    const MemberInfo& info = klass.file->methods[index];
    Method& method = klass.methods[index];
    describe_method(method, {&klass, info.name, info.descriptor, info.flags, static_cast<std::uint16_t>(index), &info});
    if (info.code) {
      method.code = &*info.code;
      method.max_locals = info.code->max_locals;
      method.max_stack = info.code->max_stack;
    }
    if (method.name == "finalize" && method.descriptor == "()V" && !method.is_static()) {
      klass.has_finalizer = !info.code || info.code->bytecode.size() > 1;
    }
  }
}

bool overrides(const Method& method, const Method& inherited) {
  return method.name == inherited.name && method.descriptor == inherited.descriptor &&
         (inherited.has(flag::kPublic | flag::kProtected) || in_same_package(*method.owner, *inherited.owner));
}

void add_virtual_methods(Class& klass) {
  const std::size_t inherited_count = klass.virtual_methods.size();
  for (Method& method : klass.methods) {
    if (klass.is_interface() || method.has(flag::kStatic | flag::kPrivate) || method.name[0] == '<') continue;
    for (std::size_t slot = 0; slot < inherited_count; ++slot) {
      const Method& inherited = *klass.virtual_methods[slot];
      if (!overrides(method, inherited)) continue;
      if (inherited.has(flag::kFinal)) {
        throw OverridesFinal(
            fmt::format("class {} overrides final method {}", klass.java_name(), inherited.qualified_name()));
      }
      klass.virtual_methods[slot] = &method;
      method.vtable_index = slot;
    }
    if (method.vtable_index < 0) {
      method.vtable_index = klass.virtual_methods.size();
      klass.virtual_methods.push_back(&method);
    }
  }
  klass.vtable = klass.virtual_methods.data();
}

heap::Content content_for(BasicType element) {
  if (element == BasicType::reference) return heap::Content::references;
  return static_cast<heap::Content>(std::countr_zero(bytes_of(element)));
}

std::unique_ptr<Class> class_without_code(ClassId id, std::string name, std::uint16_t visibility) {
  auto klass = std::make_unique<Class>();
  klass->id = id;
  klass->name = std::move(name);
  klass->flags = visibility | flag::kFinal | flag::kAbstract;
  klass->initialized = true;
  klass->verified = true;
  return klass;
}

}  // namespace

std::unique_ptr<Class> lay_out_class(Blueprint blueprint) {
  auto klass = std::make_unique<Class>();
  klass->id = blueprint.id;
  klass->name = std::move(blueprint.name);
  klass->file = std::move(blueprint.file);
  klass->flags = klass->file->flags;
  klass->loader = blueprint.origin.loader;
  klass->is_hidden = blueprint.origin.is_hidden;
  klass->is_jdk = blueprint.origin.is_jdk;
  klass->is_permanent = blueprint.origin.is_permanent;
  klass->super = blueprint.super;
  klass->interfaces = std::move(blueprint.interfaces);
  if (klass->is_hidden) klass->nest_host = blueprint.nest_host != nullptr ? blueprint.nest_host : klass.get();
  klass->resolved = std::make_unique<std::atomic<void*>[]>(klass->pool().size());
  klass->resolved[klass->file->this_index] = klass.get();
  inherit(*klass);
  add_fields(*klass, blueprint);
  add_methods(*klass);
  add_virtual_methods(*klass);
  return klass;
}

std::unique_ptr<Class> lay_out_array_class(ClassId id, Class& component, const ArraySupertypes& supertypes) {
  auto klass = class_without_code(id, "[" + component.descriptor(), component.flags & flag::kPublic);
  klass->loader = component.loader;
  klass->is_jdk = component.is_jdk;
  klass->is_permanent = component.is_permanent;
  klass->component = &component;
  klass->super = &supertypes.object;
  klass->interfaces = {&supertypes.cloneable, &supertypes.serializable};
  inherit(*klass);
  klass->vtable = klass->virtual_methods.data();
  // Arrays of references are covariant, which a display cannot express.
  if (!component.is_primitive()) klass->display[klass->depth] = nullptr;
  klass->shape = {.is_array = true, .content = content_for(component.type)};
  return klass;
}

std::unique_ptr<Class> lay_out_primitive_class(ClassId id, BasicType type) {
  auto klass = class_without_code(id, std::string(primitive_name(type)), flag::kPublic);
  klass->type = type;
  klass->is_jdk = true;
  return klass;
}

void place_statics(Class& klass, std::uint32_t mirror_field_bytes) {
  std::uint32_t next_reference = mirror_field_bytes;
  std::uint32_t next_primitive = next_reference + klass.static_reference_count * heap::kSlotBytes;
  for (Field& field : klass.fields) {
    if (!field.is_static()) continue;
    std::uint32_t& next = field.type == BasicType::reference ? next_reference : next_primitive;
    field.offset = std::exchange(next, next + heap::kSlotBytes);
  }
}

}  // namespace cojvm::vm
