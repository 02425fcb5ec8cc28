#include "vm/runtime/classes/registry.hpp"

#include "base/counters.hpp"
#include "vm/classfile/spec_names.hpp"
#include "vm/runtime/borders.hpp"
#include "vm/runtime/classes/attachments.hpp"
#include "vm/runtime/classes/coherence.hpp"
#include "vm/runtime/classes/loading.hpp"
#include "vm/runtime/cluster/calls.hpp"
#include "vm/runtime/directory/directory.hpp"
#include "vm/runtime/library.hpp"
#include "vm/runtime/objects.hpp"

namespace cojvm::vm {
namespace {

base::Counter classes_loaded("classes_loaded");

std::array<std::atomic<Class*>, kPrimitiveLetters.size()> primitive_classes;
std::atomic<Class*> known_object_class{nullptr};
/// On the first node: java.lang.Class, once it is laid out.
std::atomic<Class*> mirror_class{nullptr};
/// The highest id in this node's table so far.
std::atomic<std::uint32_t> table_end{0};

/// The fixed part of what a node needs to rebuild a class.
struct ClassRecord {
  Object* mirror;
  std::uint32_t mirror_field_bytes;
  ClassId component;
  BasicType type;
  base::Filler<7> filler;
};

ClassId id_of(const Class* klass) { return klass == nullptr ? ClassId{} : klass->id; }

void put_blueprint(base::WireWriter& out, const Blueprint& blueprint, const ClassFile& file) {
  std::vector<ClassId> interfaces(blueprint.interfaces.size());
  std::ranges::transform(blueprint.interfaces, interfaces.begin(), id_of);
  out.put_text(blueprint.name).put(blueprint.origin).put(id_of(blueprint.super)).put(id_of(blueprint.nest_host));
  out.put_all<ClassId>(interfaces).put_all<std::uint8_t>(file.bytes);
}

Blueprint get_blueprint(base::WireReader& in) {
  Blueprint blueprint{.name = std::string(in.get_text()), .origin = in.get<ClassOrigin>()};
  blueprint.super = wire::Codec<Class*>::get(in);
  blueprint.nest_host = wire::Codec<Class*>::get(in);
  for (const ClassId interface : in.get_all<ClassId>()) blueprint.interfaces.push_back(&received_class(interface));
  blueprint.file = std::make_unique<ClassFile>(in.get_all<std::uint8_t>());
  return blueprint;
}

/// Without its file.
Blueprint blueprint_of(const Class& klass) {
  Class* host = klass.nest_host;
  return {.name = klass.name,
          .origin = {klass.loader, klass.is_hidden, klass.is_jdk, klass.is_permanent},
          .super = klass.super,
          .interfaces = klass.interfaces,
          .nest_host = klass.is_hidden && host != &klass ? host : nullptr};
}

Entry first_entry(const Method& method) {
  if (method.code != nullptr) return the_vm.bytecode_entry;
  return method.has(flag::kNative) ? the_vm.native_entry : call_abstract;
}

std::unique_ptr<Class> build(Blueprint blueprint) {
  if (blueprint.origin.loader == nullptr) {
    blueprint.injected_fields = the_vm.library->injected_fields(blueprint.name);
    blueprint.is_contended = the_vm.library->is_contended(*blueprint.file);
  }
  std::unique_ptr<Class> klass = lay_out_class(std::move(blueprint));
  for (Method& method : klass->methods) method.entry = first_entry(method);
  the_vm.library->apply_traits(*klass);
  return klass;
}

std::unique_ptr<Class> build_array(JavaThread& thread, ClassId id, Class& component) {
  return lay_out_array_class(id, component,
                             {object_class(), load_class(thread, nullptr, spec::kCloneable),
                              load_class(thread, nullptr, spec::kSerializable)});
}

/// Two threads may have fetched the same class; the first to finish wins.
Class& enter_in_table(std::unique_ptr<Class> klass) {
  const std::uint32_t id = raw(klass->id);
  Class* earlier = nullptr;
  if (!std::atomic_ref(class_table[id].pointer).compare_exchange_strong(earlier, klass.get())) return *earlier;
  classes_loaded.add();
  std::uint32_t end = table_end;
  while (end < id && !table_end.compare_exchange_weak(end, id)) continue;
  return *klass.release();
}

void give_mirror(JavaThread& thread, Class& klass) {
  const std::uint32_t field_bytes = mirror_class.load()->shape.instance_bytes;
  place_statics(klass, field_bytes);
  Object* mirror = allocate_object(thread, *mirror_class, static_cast<std::int32_t>(klass.static_reference_count),
                                   field_bytes + klass.static_count * heap::kSlotBytes);
  head_of_mirror(mirror).mirrored = klass.id;
  if (klass.file) head_of_mirror(mirror).init_lock = new_instance(thread, object_class());
  the_vm.library->complete_mirror(klass, mirror);
  klass.shape.anchor = klass.mirror = mirror;
}

/// Gives an id and a mirror to the class that `make` lays out.
Class& publish(JavaThread& thread, const std::function<std::unique_ptr<Class>(ClassId)>& make) {
  const std::optional<ClassId> id = directory().class_ids.take();
  if (!id) throw_out_of_memory(thread, fmt::format("CoJVM has room for only {} classes", kMaxClassIds - 1));
  try {
    std::unique_ptr<Class> made = make(*id);
    if (mirror_class != nullptr) give_mirror(thread, *made);
    account_for_metadata(*made);
    return enter_in_table(std::move(made));
  } catch (...) {
    directory().class_ids.give_back(*id);
    throw;
  }
}

Class& create_here(JavaThread& thread, Blueprint blueprint) try {
  const Class* host = blueprint.nest_host;
  Class& klass = publish(thread, [&](ClassId id) {
    blueprint.id = id;
    if (blueprint.origin.is_hidden) blueprint.name += fmt::format("+0x{:016x}", raw(id));
    return build(std::move(blueprint));
  });
  if (host != nullptr && !host->is_permanent) attach_to_class(thread, klass, host->mirror);
  return klass;
} catch (const OverridesFinal& error) {
  throw_new(thread, Exception::incompatible_class_change_error, error.what());
}

Class* create_from_bytes(JavaThread& thread, const base::Bytes& blueprint) {
  base::WireReader in(blueprint);
  return &create_here(thread, get_blueprint(in));
}

Class* create_array_class(JavaThread& thread, Class* component) {
  Class* earlier = component->array_class;
  if (earlier != nullptr) return earlier;
  Class& made = publish(thread, [&](ClassId id) { return build_array(thread, id, *component); });
  if (!made.is_permanent) attach_to_class(thread, *component, made.mirror);
  return component->array_class.compare_exchange_strong(earlier, &made) ? &made : earlier;
}

Class* primitive_class_at(JavaThread& /*thread*/, std::size_t index) { return primitive_classes.at(index); }

base::Bytes describe_class(JavaThread& /*thread*/, ClassId id) {
  const Class* klass = class_table.at(raw(id)).load();
  COJVM_CHECK(klass != nullptr, "a node asked for the unknown class {}", raw(id));
  base::WireWriter out;
  out.put(ClassRecord{klass->mirror, mirror_class.load()->shape.instance_bytes, id_of(klass->component), klass->type});
  if (klass->file) {
    put_blueprint(out, blueprint_of(*klass), *klass->file);
    out.put_all<std::uint16_t>(noted_fields(*klass));
  }
  return out.take();
}

std::unique_ptr<Class> rebuild(JavaThread& thread, ClassId id, const ClassRecord& record, base::WireReader& in) {
  if (record.type != BasicType::reference) return lay_out_primitive_class(id, record.type);
  if (record.component != ClassId{}) return build_array(thread, id, received_class(record.component));
  Blueprint blueprint = get_blueprint(in);
  blueprint.id = id;
  std::unique_ptr<Class> klass = build(std::move(blueprint));
  note_fields(*klass, in.get_all<std::uint16_t>());
  return klass;
}

}  // namespace

std::array<ClassSlot, kMaxClassIds> class_table;

Class& fetch_class(ClassId id) {
  COJVM_CHECK(!the_vm.is_first_node && id != ClassId{}, "an object has the unknown class {}", raw(id));
  JavaThread& thread = *JavaThread::current();
  const ClassPin pin(id);
  const base::Bytes description = ask_first_node<&describe_class>(thread, id);
  base::WireReader in(description);
  const auto record = in.get<ClassRecord>();
  std::unique_ptr<Class> klass = rebuild(thread, id, record, in);
  place_statics(*klass, record.mirror_field_bytes);
  klass->shape.anchor = klass->mirror = record.mirror;
  return enter_in_table(std::move(klass));
}

Class& create_class(JavaThread& thread, Blueprint blueprint) {
  if (the_vm.is_first_node) return create_here(thread, std::move(blueprint));
  base::WireWriter out;
  put_blueprint(out, blueprint, *blueprint.file);
  return *on_first_node<&create_from_bytes>(thread, out.take());
}

Class& object_class() {
  if (Class* known = known_object_class.load(std::memory_order_acquire)) return *known;
  return *(known_object_class = &load_class(*JavaThread::current(), nullptr, spec::kObject));
}

Class& array_class_of(JavaThread& thread, Class& component) {
  if (Class* known = component.array_class.load(std::memory_order_acquire)) return *known;
  return *(component.array_class = ask_first_node<&create_array_class>(thread, &component));
}

Class& primitive_class(BasicType type) {
  const std::size_t index = kPrimitiveLetters.find(static_cast<char>(type));
  if (Class* known = primitive_classes[index].load(std::memory_order_acquire)) return *known;
  return *(primitive_classes[index] = ask_first_node<&primitive_class_at>(*JavaThread::current(), index));
}

Class& primitive_array_class(BasicType element) {
  return array_class_of(*JavaThread::current(), primitive_class(element));
}

void create_first_classes(JavaThread& thread) {
  mirror_class = &load_class(thread, nullptr, spec::kClass);
  for_each_class([&](Class& klass) { give_mirror(thread, klass); });
  for (std::size_t index = 0; index < kPrimitiveLetters.size(); ++index) {
    const BasicType type{kPrimitiveLetters[index]};
    primitive_classes[index] = &publish(thread, [&](ClassId id) { return lay_out_primitive_class(id, type); });
  }
}

void for_each_class(const std::function<void(Class&)>& visit) {
  const std::uint32_t last = table_end;
  for (std::uint32_t id = 1; id <= last; ++id) {
    if (Class* klass = class_table[id].load()) visit(*klass);
  }
}

}  // namespace cojvm::vm
