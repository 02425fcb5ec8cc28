#include "vm/runtime/classes/registry.hpp"

#include <mutex>

#include "base/counters.hpp"
#include "vm/diagnosis/statistics.hpp"
#include "vm/jdk/known.hpp"
#include "vm/jdk/lock_free_code.hpp"
#include "vm/jdk/mirrors.hpp"
#include "vm/runtime/classes/attachments.hpp"
#include "vm/runtime/classes/linker.hpp"
#include "vm/runtime/classes/unloading.hpp"
#include "vm/runtime/cluster/calls.hpp"

namespace cojvm::vm {
namespace {

base::Counter classes_loaded("classes_loaded");

std::array<std::atomic<Class*>, kPrimitiveLetters.size()> primitive_classes;
/// On the first node.
std::mutex ids_mutex;
std::uint32_t last_class_id = 0;
std::vector<ClassId> spare_ids;
/// The highest id in this node's table so far.
std::atomic<std::uint32_t> table_end{0};
/// The size of java.lang.Class's own fields; zero until that class is laid out.
std::atomic<std::uint32_t> mirror_field_bytes{0};

/// The fixed part of what a node needs to rebuild a class.
struct ClassRecord {
  ClassOrigin origin;
  Object* mirror;
  std::uint32_t mirror_field_bytes;
  ClassId component;
  BasicType type;
};

ClassId next_class_id() {
  const std::lock_guard lock(ids_mutex);
  if (!spare_ids.empty()) {
    const ClassId spare = spare_ids.back();
    spare_ids.pop_back();
    return spare;
  }
  const std::uint32_t id = ++last_class_id;
  if (id >= kMaxClassIds) base::unsupported(fmt::format("more than {} classes", kMaxClassIds));
  return ClassId{id};
}

/// Two threads may have fetched the same class; the first to finish wins.
Class& enter_in_table(std::unique_ptr<Class> klass) {
  Class* earlier = nullptr;
  if (!std::atomic_ref(class_table[raw(klass->id)].pointer).compare_exchange_strong(earlier, klass.get()))
    return *earlier;
  classes_loaded.add();
  for (std::uint32_t end = table_end; end < raw(klass->id) && !table_end.compare_exchange_weak(end, raw(klass->id));) {
  }
  return *klass.release();
}

void give_mirror(JavaThread& thread, Class& klass) {
  place_statics(klass, mirror_field_bytes);
  klass.shape.anchor = klass.mirror = jdk::create_mirror(thread, klass);
}

Class& publish(JavaThread& thread, std::unique_ptr<Class> made) {
  if (mirror_field_bytes != 0) give_mirror(thread, *made);
  account_for_metadata(*made);
  return enter_in_table(std::move(made));
}

Class& create_here(JavaThread& thread, std::string_view name, std::unique_ptr<const ClassFile> file,
                   const ClassOrigin& origin, const std::vector<ClassId>& interfaces) try {
  const ClassId id = next_class_id();
  std::string unique_name = origin.is_hidden ? fmt::format("{}+0x{:016x}", name, raw(id)) : std::string(name);
  Class& klass = publish(thread, lay_out_class(id, std::move(unique_name), std::move(file), origin, interfaces));
  if (const Class* host = klass.nest_host; host != nullptr && host != &klass && !host->is_permanent)
    attach_to_class(thread, klass, host->mirror);
  return klass;
} catch (const OverridesFinal& error) {
  throw_new(thread, "java/lang/IncompatibleClassChangeError", error.what());
}

Class* create_from_bytes(JavaThread& thread, std::string_view name, base::Bytes bytes, ClassOrigin origin,
                         const std::vector<ClassId>& interfaces) {
  return &create_here(thread, name, std::make_unique<ClassFile>(std::move(bytes)), origin, interfaces);
}

Class* create_array_class(JavaThread& thread, Class* component) {
  Class* earlier = component->array_class;
  if (earlier != nullptr) return earlier;
  Class& made = publish(thread, lay_out_array_class(next_class_id(), *component));
  if (!made.is_permanent) attach_to_class(thread, *component, made.mirror);
  return component->array_class.compare_exchange_strong(earlier, &made) ? &made : earlier;
}

Class* primitive_class_at(JavaThread& /*thread*/, std::size_t index) { return primitive_classes.at(index); }

base::Bytes describe_class(JavaThread& /*thread*/, ClassId id) {
  const Class* klass = class_table.at(raw(id)).load();
  COJVM_CHECK(klass != nullptr, "a node asked for the unknown class {}", raw(id));
  const auto id_of = [](const Class* other) { return other == nullptr ? ClassId{} : other->id; };
  const Class* host = klass->nest_host;
  const ClassOrigin origin{klass->loader,    id_of(klass->super), id_of(host == klass ? nullptr : host),
                           klass->is_hidden, klass->is_jdk,       klass->is_permanent};
  base::WireWriter out;
  out.put(ClassRecord{origin, klass->mirror, mirror_field_bytes, id_of(klass->component), klass->type});
  if (klass->file) {
    std::vector<ClassId> interfaces(klass->interfaces.size());
    std::ranges::transform(klass->interfaces, interfaces.begin(), id_of);
    out.put_text(klass->name).put_all<ClassId>(interfaces).put_all<std::uint8_t>(klass->file->bytes);
    out.put_all<std::uint16_t>(jdk::noted_fields(*klass));
  }
  return out.take();
}

std::unique_ptr<Class> rebuild(ClassId id, const ClassRecord& record, base::WireReader& in) {
  if (record.type != BasicType::reference) return lay_out_primitive_class(id, record.type);
  if (record.component != ClassId{}) return lay_out_array_class(id, received_class(record.component));
  std::string name(in.get_text());
  const auto interfaces = in.get_all<ClassId>();
  auto file = std::make_unique<ClassFile>(in.get_all<std::uint8_t>());
  std::unique_ptr<Class> klass = lay_out_class(id, std::move(name), std::move(file), record.origin, interfaces);
  jdk::note_fields(*klass, in.get_all<std::uint16_t>());
  return klass;
}

}  // namespace

Class& fetch_class(ClassId id) {
  COJVM_CHECK(!the_vm.is_first_node && id != ClassId{}, "an object has the unknown class {}", raw(id));
  const ClassPin pin(id);
  const base::Bytes description = ask_first_node<&describe_class>(*JavaThread::current(), id);
  base::WireReader in(description);
  const auto record = in.get<ClassRecord>();
  std::unique_ptr<Class> klass = rebuild(id, record, in);
  place_statics(*klass, record.mirror_field_bytes);
  klass->shape.anchor = klass->mirror = record.mirror;
  return enter_in_table(std::move(klass));
}

Class& create_class(JavaThread& thread, std::string_view name, std::unique_ptr<const ClassFile> file,
                    const ClassOrigin& origin, const std::vector<ClassId>& interfaces) {
  if (the_vm.is_first_node) return create_here(thread, name, std::move(file), origin, interfaces);
  return *on_first_node<&create_from_bytes>(thread, name, file->bytes, origin, interfaces);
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
  mirror_field_bytes = jdk::kClass->shape.instance_bytes;
  for_each_class([&](Class& klass) { give_mirror(thread, klass); });
  for (std::size_t index = 0; index < kPrimitiveLetters.size(); ++index) {
    primitive_classes[index] =
        &publish(thread, lay_out_primitive_class(next_class_id(), BasicType{kPrimitiveLetters[index]}));
  }
}

void for_each_class(const std::function<void(Class&)>& visit) {
  const std::uint32_t last = table_end;
  for (std::uint32_t id = 1; id <= last; ++id) {
    if (Class* klass = class_table[id].load()) visit(*klass);
  }
}

void destroy_class(Class& klass) {
  const std::unique_ptr<Class> owned(std::atomic_ref(class_table[raw(klass.id)].pointer).exchange(nullptr));
  // The statistics name classes by id until the end.
  if (!the_vm.is_first_node || wants_statistics()) return;
  const std::lock_guard lock(ids_mutex);
  spare_ids.push_back(klass.id);
}

}  // namespace cojvm::vm
